"""TIFF, through tifffile, which hands over the stored numbers: the tags say what picture they make."""

from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from opspec.dtypes import Array
from opspec.integrations.pictures.picture import FileProblem, Picture, full_scale, library, unpremultiplied

MAX_VALUES = 2**31
_AS_STORED = ("MINISBLACK", "RGB", "CFA", "LINEAR_RAW")
_COLOUR_BANDS = {"RGB": 3, "YCBCR": 3, "CIELAB": 3, "SEPARATED": 4}
_PILLOW_MODES = {"YCBCR": "YCbCr", "CIELAB": "LAB"}
_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA = 1, 2


def read(path: Path) -> Picture:
    with library("tifffile").TiffFile(path) as tiff:
        page = tiff.pages.first
        if page.size > MAX_VALUES:
            raise FileProblem(f"it holds {page.size:,} values, and the limit is {MAX_VALUES:,}")
        pages = sum(not each.is_reduced for each in tiff.pages)
        frames = max(pages, page.imagedepth, tiff.series[0].size // page.size)
        if frames > 1:
            raise FileProblem(f"it has {frames} frames; save each on its own")
        if len(page.dataoffsets) < prod(page.chunked):  # tifffile would fill the rest with zeros
            raise FileProblem("cannot read it: some of its strips or tiles are missing")
        planes = page.asarray(squeeze=False)[:, 0]
        bands = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        return _picture(bands, page).upright(page.tags.valueof("Orientation", 1))


def _picture(bands: Array, page: Any) -> Picture:
    space = getattr(page.photometric, "name", str(page.photometric))
    if space == "YCBCR" and page.compression.name in ("JPEG", "OJPEG") and page.planarconfig == 1:
        space = "RGB"  # the JPEG decoder has converted it
    count = _COLOUR_BANDS.get(space, 1)
    # Some writers leave out the tag that says what a colour picture's fourth band is.
    extra_kinds = page.extrasamples or ((_UNASSOCIATED_ALPHA,) if (count, bands.shape[2]) == (3, 4) else (0,))
    has_alpha = bands.shape[2] > count and extra_kinds[-1] in (_ASSOCIATED_ALPHA, _UNASSOCIATED_ALPHA)
    if space == "PALETTE":
        indexed = Picture(bands[..., 0].astype(np.promote_types(bands.dtype, np.uint8)), palette=_palette(page))
        return indexed.looked_up().with_alpha(bands[..., -1]) if has_alpha else indexed
    bands, white = _at_least_bytes(bands, page.bitspersample)
    if has_alpha and extra_kinds[-1] == _ASSOCIATED_ALPHA:
        bands = unpremultiplied(bands)
    bands = np.dstack([_tones(bands[..., :count], space, white), bands[..., count:]])
    return Picture(bands[..., 0] if bands.shape[2] == 1 else bands, has_alpha)


def _at_least_bytes(bands: Array, bits: int | tuple[int, ...]) -> tuple[Array, float]:
    """With the value that stands for white. Depths between 8 and 16 keep their numbers, which are measurements."""
    if isinstance(bits, tuple) or bands.dtype.kind not in "bu":
        return bands, full_scale(bands)
    if bits < 8:
        return np.rint(bands * (255 / (2**bits - 1))).astype(np.uint8), 255
    return bands, 2**bits - 1


def _tones(colour: Array, space: str, white: float) -> Array:
    """As grey or RGB, with black at 0."""
    if space in _AS_STORED:
        return colour
    if space == "MINISWHITE":
        return ~colour if colour.dtype.kind == "i" else colour.dtype.type(white) - colour
    if space == "SEPARATED" and colour.shape[2] == 4:
        paper = white - colour.astype(np.float64)
        light = paper[..., :3] * paper[..., 3:] / white
        return np.asarray(light if colour.dtype.kind == "f" else np.rint(light), colour.dtype)
    if space in _PILLOW_MODES and colour.dtype == np.uint8 and colour.shape[2] == 3:
        picture = library("PIL.Image").frombytes(_PILLOW_MODES[space], colour.shape[1::-1], colour.tobytes())
        return np.asarray(picture.convert("RGB"))
    raise FileProblem(f"it is a {space} TIFF of {colour.dtype}; save it as RGB or grey")


def _palette(page: Any) -> Array:
    """TIFF stores 16 bits for each colour, and most writers widen 8."""
    colours: Array = page.colormap.T
    high, low = colours >> 8, colours & 255
    return high.astype(np.uint8) if (low == high).all() or not low.any() else colours


def encode(picture: Picture) -> bytes:
    pixels = picture.pixels[..., 0] if picture.pixels.shape[2:] == (1,) else picture.pixels
    settings: dict[str, object] = {"photometric": "minisblack"}
    if picture.palette is not None:
        colours = np.zeros((2 ** (8 * pixels.itemsize), 3), np.uint16)
        colours[: len(picture.palette)] = picture.palette[: len(colours), :3] * (65535 // full_scale(picture.palette))
        settings = {"photometric": "palette", "colormap": colours.T}
    elif picture.bands > 1:
        is_colour = picture.bands - picture.has_alpha == 3
        unnamed = [0] * (picture.bands - picture.has_alpha - (3 if is_colour else 1))
        settings = {
            "photometric": "rgb" if is_colour else "minisblack",
            "planarconfig": "contig",
            "extrasamples": unnamed + [_UNASSOCIATED_ALPHA] * picture.has_alpha,
        }
    content = BytesIO()
    library("tifffile").imwrite(content, pixels, compression="zlib", metadata=None, **settings)
    return content.getvalue()
