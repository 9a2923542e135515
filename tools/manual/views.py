"""Any HWC array, or list of numbers, as a picture, with a note on how to read it."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from opspec.dtypes import Array

from .scenes import HEIGHT, WIDTH

_INKS = ("#d62728", "#2ca02c", "#1f77b4", "#777777")
_GAP = 4


@dataclass(frozen=True)
class View:
    picture: Image.Image
    note: str


def view(array: Array, is_bgr: bool = False, planes: tuple[str, ...] = ()) -> View:
    """`planes` names the channels of an array that does not hold colours."""
    if array.ndim == 3 and array.shape[:2] == (1, 1):
        return _numbers(array.ravel())
    if array.ndim == 1 or len(array) == 1:
        return _plot(np.atleast_3d(array)[0].astype(np.float64))
    channels = array.shape[2]
    levels, note = _levels(array)
    notes = [note]
    if planes or channels not in (1, 3, 4):
        picture = _side_by_side(levels, planes or tuple(map(str, range(channels))))
        notes.append("each channel in grey")
    elif is_bgr and channels > 1:
        picture = _over_chequers(Image.fromarray(levels[..., [2, 1, 0, 3][:channels]]))
        notes.append("BGR in true colours")
    else:
        picture = _over_chequers(Image.fromarray(levels[..., 0] if channels == 1 else levels))
    if picture.width > WIDTH or picture.height > WIDTH:
        picture.thumbnail((WIDTH, WIDTH))
        notes.append("shrunk to fit")
    return View(picture, "; ".join(filter(None, notes)))


def _levels(array: Array) -> tuple[Array, str]:
    if array.dtype == np.uint8:
        return array, ""
    values = np.nan_to_num(array.astype(np.float64), posinf=0, neginf=0)
    low, high = values.min(), values.max()
    if array.dtype.kind == "i" and low < 0:  # a derivative: a few sharp edges would leave the rest flat
        high = np.ceil(np.percentile(abs(values), 98))
        low = -high
    levels = np.clip((values - low) / ((high - low) or 1), 0, 1)
    return np.round(255 * levels).astype(np.uint8), f"black is {low:.4g} and white is {high:.4g}"


def _numbers(values: Array) -> View:
    picture = Image.new("RGB", (WIDTH, HEIGHT // 4), "white")
    text = ", ".join(f"{value:.4g}" for value in values.astype(np.float64))
    ImageDraw.Draw(picture).text((WIDTH / 2, HEIGHT / 8), text, fill="black", font_size=20, anchor="mm")
    return View(picture, "its one pixel")


def _plot(values: Array) -> View:
    scale, margin = 3, 6  # drawn large and then shrunk, which smooths the lines
    picture = Image.new("RGB", (WIDTH * scale, HEIGHT * scale), "white")
    low, high = min(values.min(), 0), values.max()
    xs = np.linspace(margin, picture.width - margin, len(values))
    ys = picture.height - margin - (values - low) / ((high - low) or 1) * (picture.height - 2 * margin)
    for channel, line in enumerate(ys.T):
        ink = _INKS[channel % len(_INKS)] if values.shape[1] > 1 else "black"
        ImageDraw.Draw(picture).line(list(zip(xs, line, strict=True)), ink, width=4, joint="curve")
    lines = ", a line for each channel" if values.shape[1] > 1 else ""
    return View(picture.reduce(scale), f"plotted from {low:.6g} to {high:.6g}{lines}")


def _side_by_side(levels: Array, names: tuple[str, ...]) -> Image.Image:
    columns = int(np.ceil(np.sqrt(len(names))))
    width = (WIDTH + _GAP) // columns - _GAP
    height = max(1, width * levels.shape[0] // levels.shape[1])
    sheet = Image.new("LA", (WIDTH, -(-len(names) // columns) * (height + _GAP) - _GAP))
    for index, name in enumerate(names):
        plane = Image.fromarray(levels[..., index]).resize((width, height))
        ImageDraw.Draw(plane).text((4, 2), name, fill=255, font_size=14, stroke_width=2, stroke_fill=0)
        sheet.paste(plane, (index % columns * (width + _GAP), index // columns * (height + _GAP)))
    return sheet


def _over_chequers(picture: Image.Image) -> Image.Image:
    if picture.mode != "RGBA":
        return picture
    y, x = np.mgrid[: picture.height, : picture.width] // 12
    board = Image.fromarray(np.where((x + y) % 2, 204, 240).astype(np.uint8))
    return Image.alpha_composite(board.convert("RGBA"), picture).convert("RGB")
