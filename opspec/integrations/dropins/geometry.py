"""The transforms that move pixels. Masks go through these too."""

import math
from typing import Any

import numpy as np

import opspec
from opspec import ops
from opspec.api.tracing.draws import Draws
from opspec.api.tracing.numbers import as_float32
from opspec.integrations.dropins.flow import Flow, Node

_TRIES = 10
_FILTERS = {"bilinear": "linear", "bicubic": "cubic", "nearest-exact": "nearest_exact"}
_BORDERS: dict[str, Any] = {
    "constant": "constant",
    "edge": "replicate",
    "reflect": "reflect101",
    "symmetric": "reflect",
}


def resized(node: Node, flow: Flow, height: Any, width: Any) -> Flow:
    name: Any = _FILTERS.get(node.interpolation, node.interpolation)
    image, size = flow.image, {"height": height, "width": width}
    if name.startswith("nearest") and flow.is_pillow:
        return flow.of(ops.resize(image, **size, interpolation="nearest_exact"))
    if name.startswith("nearest") or flow.is_mask:
        name = name if name.startswith("nearest") else "nearest"
        return flow.of(ops.resize(image, **size, interpolation=name, compat="torchvision"))
    is_native = not node.is_classic and not image.is_float
    if not flow.is_pillow and name not in (
        "linear",
        "cubic",
        *["lanczos"] * (is_native and bool(node.transform.antialias)),
    ):
        raise node.refusal(f'torchvision has no {name} filter for such a tensor; pass like="pil"')
    if flow.is_pillow or node.transform.antialias:
        return flow.of(ops.resize_antialias(image, **size, interpolation=name, compat=flow.compat(node)))
    if is_native:
        return flow.of(ops.resize(image, **size, interpolation=name, compat="torchvision"))
    return flow.of(ops.convert_to(ops.resize(ops.convert_to(image), **size, interpolation=name), dtype=image.dtype))


def by_shorter_side(height: Any, width: Any, size: int | None, max_size: int | None = None) -> tuple[Any, Any]:
    short, long = opspec.min(height, width), opspec.max(height, width)
    if size is None:
        new_short, new_long = max_size * short // long, max_size
    else:
        new_short, new_long = size, opspec.min(size * long // short, 2**31 - 1)
        if max_size is not None:
            is_capped = new_long > max_size
            new_short = opspec.where(is_capped, max_size * size // new_long, size)
            new_long = opspec.min(new_long, max_size)
    return opspec.where(width <= height, new_long, new_short), opspec.where(width <= height, new_short, new_long)


def resize(node: Node, flow: Flow) -> Flow:
    size, max_size = node.transform.size, node.transform.max_size
    sides = list(size) if isinstance(size, list | tuple) else [size]
    if len(sides) == 1:
        sides = list(by_shorter_side(flow.image.height, flow.image.width, sides[0], max_size))
    elif max_size is not None:
        raise node.refusal("`max_size` goes with one `size`, not two")
    return resized(node, flow, *sides)


def _pair(size: Any) -> tuple[int, int]:
    sides = list(size) if isinstance(size, list | tuple) else [size]
    return int(sides[0]), int(sides[-1])


def center_crop(node: Node, flow: Flow) -> Flow:
    height, width = _pair(node.transform.size)
    spare = flow.image.height - height, flow.image.width - width
    top, left = (opspec.where(each < 0, -(-each // 2), round(each / 2)) for each in spare)
    return flow.of(ops.padded_crop(flow.image, top=top, left=left, height=height, width=width))


def _margins(padding: Any) -> list[int]:
    """Left, top, right and bottom."""
    given = list(padding) if isinstance(padding, list | tuple) else [padding or 0]
    return given * (4 // len(given))


def _window(node: Node, flow: Flow, top: Any, left: Any, height: Any, width: Any) -> Flow:
    border = _BORDERS[node.transform.padding_mode]
    box = {"top": top, "left": left, "height": height, "width": width}
    return flow.of(ops.padded_crop(flow.image, **box, border=border, fill=flow.fill(node) or 0))


def _padded(node: Node, flow: Flow, left: int, top: int, right: int, bottom: int) -> Flow:
    image = flow.image
    if min(left, top, right, bottom) < 0 and node.transform.padding_mode != "constant":
        raise node.refusal("a negative padding goes only with the constant mode")
    return _window(node, flow, -top, -left, image.height + top + bottom, image.width + left + right)


def pad(node: Node, flow: Flow) -> Flow:
    return _padded(node, flow, *_margins(node.transform.padding))


def random_crop(node: Node, flow: Flow) -> Flow:
    transform, draw, size = node.transform, flow.draws(node), _pair(node.transform.size)
    if node.is_classic:
        left, top, right, bottom = margins = _margins(transform.padding)
    else:
        left, right, top, bottom = transform.padding or [0] * 4
        margins = [left, top, right, bottom]
    sides = flow.image.height + top + bottom, flow.image.width + left + right
    more = [opspec.max(own - side, 0) if transform.pad_if_needed else 0 for own, side in zip(size, sides, strict=True)]
    row, column = (
        draw.integers(side + 2 * extra - own + 1) for side, extra, own in zip(sides, more, size, strict=True)
    )
    node.report(
        top=row, left=column, padding=[each + extra for each, extra in zip(margins, more[::-1] * 2, strict=True)]
    )
    if node.is_classic and transform.pad_if_needed and any(margins):  # it pads twice, so it reflects its own padding
        flow, top, left = _padded(node, flow, *margins), 0, 0
    return _window(node, flow, row - top - more[0], column - left - more[1], *size)


def tried_box(draw: Draws, image: Any, transform: Any, fits: Any, otherwise: tuple[Any, Any]) -> tuple[Any, Any, Any]:
    """Whether one of ten tries fits, and the sides of the first that does, the longer first if the ratio is above 1."""
    (least, most), (low, high) = transform.scale, map(math.log, transform.ratio)
    tries = []
    for _ in range(_TRIES):
        bits = draw.integers(2**48)  # two fractions for the price of one draw
        side = np.sqrt(image.height * image.width * (least + (most - least) * 2.0**-24 * (bits >> 24)))
        stretch = np.exp(low / 2 + (high - low) * 2.0**-25 * (bits & (2**24 - 1)))
        tries.append((round(side * stretch), round(side / stretch)))
    found, (first, second) = False, otherwise
    for sides in reversed(tries):
        is_good = fits(*sides)
        found, first, second = (
            is_good | found,
            opspec.where(is_good, sides[0], first),
            opspec.where(is_good, sides[1], second),
        )
    return found, first, second


def random_resized_crop(node: Node, flow: Flow) -> Flow:
    image, transform, draw = flow.image, node.transform, flow.draws(node)
    narrowest, widest, ratio = min(transform.ratio), max(transform.ratio), image.width / image.height
    whole_width = opspec.where(ratio > widest, round(image.height * widest), image.width)
    whole_height = opspec.where(ratio < narrowest, round(image.width / narrowest), image.height)

    def fits(width: Any, height: Any) -> Any:
        return (opspec.min(width, height) > 0) & (width <= image.width) & (height <= image.height)

    found, width, height = tried_box(draw, image, transform, fits, (whole_width, whole_height))
    spare = image.height - height, image.width - width
    top, left = (opspec.where(found, draw.integers(each + 1), each // 2) for each in spare)
    box = {"top": top, "left": left, "height": height, "width": width}
    node.report(**box)
    return resized(node, flow.of(ops.crop(image, **box)), *_pair(transform.size))


def horizontal_flip(node: Node, flow: Flow) -> Flow:
    return flow.of(ops.flip(flow.image, horizontal=flow.coin(node)))


def vertical_flip(node: Node, flow: Flow) -> Flow:
    return flow.of(ops.flip(flow.image, horizontal=False, vertical=flow.coin(node)))


def warp_settings(node: Node, flow: Flow) -> dict[str, Any]:
    name, fill = "nearest" if flow.is_mask else node.interpolation, flow.fill(node)
    if name not in ("nearest", "bilinear", *["bicubic"] * flow.is_pillow):
        raise node.refusal(f"torchvision does not warp such an image by {name}")
    compat = "pillow" if flow.is_pillow else "torchvision"
    return {
        "interpolation": _FILTERS.get(name, name),
        "compat": compat,
        "fill": fill or 0,
        "blend_fill": fill is not None,
    }


def pivot_at(center: Any, image: Any) -> Any:
    return 0 if center is None else [center[0] - image.width / 2, center[1] - image.height / 2]


def random_rotation(node: Node, flow: Flow) -> Flow:
    transform = node.transform
    angle = flow.draws(node).uniform(*transform.degrees)
    node.report(angle=angle)
    pivot = pivot_at(transform.center, flow.image)
    return flow.of(
        ops.rotate(flow.image, angle=angle, pivot=pivot, expand=transform.expand, **warp_settings(node, flow))
    )


def random_affine(node: Node, flow: Flow) -> Flow:
    transform, image, draw = node.transform, flow.image, flow.draws(node)
    reaches = (
        share * side for share, side in zip(transform.translate or (0, 0), (image.width, image.height), strict=True)
    )
    shear = [*(transform.shear or ()), 0, 0, 0, 0]
    drawn = {
        "angle": draw.uniform(*transform.degrees),
        "translate": [round(draw.uniform(-each, each)) for each in reaches],
        "scale": draw.uniform(*transform.scale or (1, 1)),
        "shear": [draw.uniform(*shear[:2]), draw.uniform(*shear[2:4])],
    }
    node.report(**drawn)
    return flow.of(ops.affine(image, **drawn, pivot=pivot_at(transform.center, image), **warp_settings(node, flow)))


def random_perspective(node: Node, flow: Flow) -> Flow:
    def project(own: Flow) -> Flow:
        sides, draw = (own.image.width, own.image.height), own.draws(node)
        reaches = [math.trunc(node.transform.distortion_scale * (side // 2)) + 1 for side in sides]
        corners = []
        for far in ((0, 0), (1, 0), (1, 1), (0, 1)):
            steps = zip(far, sides, map(draw.integers, reaches), strict=True)
            corners.append([side - 1 - step if is_far else step for is_far, side, step in steps])
        coefficients = _to_rectangle(corners, sides[0] - 1, sides[1] - 1)
        node.report(endpoints=corners, coefficients=coefficients)
        return own.of(ops.perspective(own.image, coefficients=coefficients, **warp_settings(node, own)))

    return flow.sometimes(node, project)


def _to_rectangle(corners: list[list[Any]], right: Any, bottom: Any) -> list[Any]:
    """The projection that takes four corners to those of the image: the inverse of the one from the unit square."""
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = ([1.0 * each for each in corner] for corner in corners)
    skew_x, skew_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    # Every entry is times this, which spares a division by 0.
    i = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    g, h = skew_x * (y3 - y2) - (x3 - x2) * skew_y, (x1 - x2) * skew_y - skew_x * (y1 - y2)
    a, b, c = (x1 - x0) * i + g * x1, (x3 - x0) * i + h * x3, x0 * i
    d, e, f = (y1 - y0) * i + g * y1, (y3 - y0) * i + h * y3, y0 * i
    last = a * e - b * d
    across = [right * each for each in (e * i - f * h, c * h - b * i, b * f - c * e)]
    down = [bottom * each for each in (f * g - d * i, a * i - c * g, c * d - a * f)]
    entries, identity = [*across, *down, d * h - e * g, b * g - a * h], [1, 0, 0, 0, 1, 0, 0, 0]
    return [opspec.where(last == 0, own, as_float32(each / last)) for each, own in zip(entries, identity, strict=True)]


CONVERTERS = {
    "CenterCrop": center_crop,
    "Pad": pad,
    "RandomAffine": random_affine,
    "RandomCrop": random_crop,
    "RandomHorizontalFlip": horizontal_flip,
    "RandomPerspective": random_perspective,
    "RandomResizedCrop": random_resized_crop,
    "RandomRotation": random_rotation,
    "RandomVerticalFlip": vertical_flip,
    "Resize": resize,
}
