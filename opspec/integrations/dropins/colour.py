"""The transforms that change an image's values. Masks pass them by."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np
import torch
from torchvision import tv_tensors

import opspec
from opspec import ops
from opspec.api.tracing.numbers import as_float32
from opspec.integrations.dropins.flow import Flow, Node
from opspec.integrations.dropins.geometry import tried_box

_JITTERS = ("brightness", "contrast", "saturation", "hue")
_FLOATS = ("float32", "float16", "bfloat16")


def tone(node: Node, flow: Flow, name: str, value: Any = None) -> Flow:
    """One of torchvision's functions of an image and at most one number, by its name."""
    image, compat = flow.image, flow.compat(node)
    if image.dtype != np.uint8:
        raise node.refusal(f"it is converted for uint8, not {image.dtype}; put it before the change of dtype")
    match name:
        case "invert":
            return flow.of(ops.invert(image))
        case "posterize":
            return flow.of(ops.posterize(image, bits=value))
        case "solarize":
            value = value if flow.is_pillow else as_float32(value)
            return flow.of(ops.solarize(image, threshold=opspec.min(opspec.max(math.ceil(value), 0), 256)))
        case "autocontrast":
            return flow.of(ops.auto_contrast(image, compat=compat))
        case "equalize":
            return flow.of(ops.equalize_hist(image, compat="pillow"))
    return flow.of(getattr(ops, f"adjust_{name}")(image, factor=value, compat=compat))


def _random_tone(name: str, attribute: str, node: Node, flow: Flow) -> Flow:
    return flow.sometimes(node, partial(tone, node, name=name, value=getattr(node.transform, attribute, None)))


def color_jitter(node: Node, flow: Flow) -> Flow:
    draw, ranges = flow.draws(node), [getattr(node.transform, name) for name in _JITTERS]
    factors = {name: draw.uniform(*ends) for name, ends in zip(_JITTERS, ranges, strict=True) if ends is not None}
    if not factors:
        return flow
    orders = list(permutations(range(len(factors))))
    order = opspec.take(orders, draw.integers(len(orders))) if len(factors) > 1 else [0]
    numbers = [_JITTERS.index(name) for name in factors]
    node.report(order=[opspec.take(numbers, each) for each in order], **factors)
    for place in order:
        flow = flow.switch(node, place, [partial(tone, node, name=name, value=each) for name, each in factors.items()])
    return flow


def _grey(node: Node, flow: Flow, channels: int) -> Flow:
    image = flow.image
    if image.channels != 1:
        if image.dtype != np.uint8:
            raise node.refusal(f"it is converted for uint8, not {image.dtype}; put it before the change of dtype")
        image = ops.rgb_to_gray(image, compat=flow.compat(node))
    return flow.of(ops.gray_to_rgb(image) if channels == 3 else image)


def gaussian_blur(node: Node, flow: Flow) -> Flow:
    sigma = flow.draws(node).uniform(*node.transform.sigma)
    node.report(sigma=sigma)

    def weights(size: int) -> list[Any]:
        side = [np.exp(-0.5 * offset**2 / (sigma * sigma)) for offset in range(1, size // 2 + 1)]
        return [each / (1 + 2 * sum(side)) for each in (*side[::-1], 1, *side)]

    across, down = map(weights, node.transform.kernel_size)
    return flow.of(ops.sep_filter2d(flow.image, across=across, down=down))


def random_erasing(node: Node, flow: Flow) -> Flow:
    image, transform, draw = flow.image, node.transform, flow.draws(node)
    if flow.is_pillow and node.is_classic:
        raise node.refusal("it takes tensors, so put it after ToTensor")

    def fits(height: Any, width: Any) -> Any:
        return (height < image.height) & (width < image.width)

    applied = flow.coin(node)
    _, height, width = tried_box(draw, image, transform, fits, (0, 0))
    top, left = draw.integers(image.height - height + 1), draw.integers(image.width - width + 1)
    box = {
        "top": top,
        "left": left,
        "height": opspec.where(applied, height, 0),
        "width": opspec.where(applied, width, 0),
    }
    node.report(**box)
    if transform.value is not None and transform.value != "random":
        values = np.ravel(transform.value if image.is_float else np.trunc(transform.value)).tolist()
        return flow.of(ops.erase(image, **box, fill=values[0] if len(values) == 1 else values))
    if image.dtype != np.float32:
        raise node.refusal('value="random" is converted for float32, where its noise has a meaning')
    seed = draw.integers(2**62)

    def with_noise(own: Flow) -> Flow:
        zeros = ops.erase(own.image, top=0, left=0, height=2**24, width=2**24)
        noise = ops.gaussian_noise(zeros, sigma=1, seed=seed)
        return own.of(ops.where(ops.erase(zeros, **box, fill=1), noise, own.image))

    return flow.switch(node, applied, [lambda same: same, with_noise])


def as_tensor(node: Node, flow: Flow) -> Flow:
    return replace(flow, is_pillow=False)


def to_tensor(node: Node, flow: Flow) -> Flow:
    return replace(flow, image=ops.normalize(flow.image), is_pillow=False) if flow.is_pillow else flow


def to_pillow(node: Node, flow: Flow) -> Flow:
    if node.transform.mode is not None or flow.image.dtype != np.uint8:
        raise node.refusal("it is converted for uint8, with no `mode`")
    return replace(flow, is_pillow=True)


def dtype_for(transform: Any, *kinds: type) -> Any:
    """What a ToDtype makes of the first of these kinds that it names, or None if it leaves them."""
    if not isinstance(transform.dtype, dict):
        return None if tv_tensors.Mask in kinds or tv_tensors.BoundingBoxes in kinds else transform.dtype
    return next((transform.dtype[kind] for kind in kinds if kind in transform.dtype), transform.dtype.get("others"))


def to_dtype(node: Node, flow: Flow) -> Flow:
    image, wanted = flow.image, dtype_for(node.transform, tv_tensors.Image, torch.Tensor)
    name: Any = str(wanted).removeprefix("torch.")
    if flow.is_pillow or wanted is None or name == image.dtype.name:
        return flow
    scales = getattr(node.transform, "scale", True)
    if name in _FLOATS and (image.is_float or not scales):
        return flow.of(ops.convert_to(image, dtype=name))
    if not scales or name not in (*_FLOATS, "uint8"):
        raise node.refusal(
            f"{image.dtype} to {name} is not among the conversions{'' if scales else ' without `scale`'}"
        )
    divides = node.is_classic and name in _FLOATS
    return flow.of(ops.normalize(image, dtype=name) if divides else ops.rescale(image, dtype=name))


def normalize(node: Node, flow: Flow) -> Flow:
    image = flow.image
    if not image.is_float:
        raise node.refusal(
            f"it takes floats, and is given {image.dtype}; put ToTensor or ToImage and ToDtype before it"
        )
    mean, std = (np.ravel(np.asarray(each)).tolist() for each in (node.transform.mean, node.transform.std))
    image = ops.gray_to_rgb(image) if len(mean) == 3 and image.channels == 1 else image
    mean, std = (each[0] if len(each) == 1 else each for each in (mean, std))
    return flow.of(ops.normalize(image, mean=mean, std=std, dtype=image.dtype))


CONVERTERS: dict[str, Callable[[Node, Flow], Flow]] = {
    "ColorJitter": color_jitter,
    "ConvertImageDtype": to_dtype,
    "GaussianBlur": gaussian_blur,
    "Grayscale": lambda node, flow: _grey(node, flow, node.transform.num_output_channels),
    "Identity": lambda node, flow: flow,
    "MaybePILToTensor": as_tensor,
    "MaybeToTensor": to_tensor,
    "Normalize": normalize,
    "PILToTensor": as_tensor,
    "RGB": lambda node, flow: flow.of(ops.gray_to_rgb(flow.image)) if flow.image.channels == 1 else flow,
    "RandomAdjustSharpness": partial(_random_tone, "sharpness", "sharpness_factor"),
    "RandomAutocontrast": partial(_random_tone, "autocontrast", ""),
    "RandomEqualize": partial(_random_tone, "equalize", ""),
    "RandomErasing": random_erasing,
    "RandomGrayscale": lambda node, flow: flow.sometimes(node, partial(_grey, node, channels=flow.image.channels)),
    "RandomInvert": partial(_random_tone, "invert", ""),
    "RandomPosterize": partial(_random_tone, "posterize", "bits"),
    "RandomSolarize": partial(_random_tone, "solarize", "threshold"),
    "ToDtype": to_dtype,
    "ToImage": as_tensor,
    "ToPILImage": to_pillow,
    "ToPureTensor": lambda node, flow: flow,
    "ToTensor": to_tensor,
}
