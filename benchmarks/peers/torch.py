"""The scoreboard's jobs as plain torch functions from NHWC uint8, for `torch.compile` with fixed shapes.

Stencils are sums of shifted slices, which Inductor fuses, and not convolutions, which it hands to cuDNN in floats.
Results come from torch's caching allocator, which costs the GPU nothing. Torch has no CLAHE.
"""

import math
from collections.abc import Callable
from functools import partial, reduce

import cupy
import numpy as np
import torch
from jobs.batches import CROPS, MEAN, STD, Job, rotation
from torch import Tensor
from torch.nn import functional

from opspec.bench.timing import Timing, measure

CALLS_PER_ROUND = 5


def planar(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2)


def interleaved(images: Tensor) -> Tensor:
    return images.permute(0, 2, 3, 1)


def to_bytes(values: Tensor) -> Tensor:
    return values.round().clamp(0, 255).to(torch.uint8).contiguous()


def shifted(images: Tensor, size: int, border: str) -> list[Tensor]:
    """A view for each place in a square window, row by row."""
    _, height, width, _ = images.shape
    padded = functional.pad(images, (0, 0, *[size // 2] * 4), mode=border)
    return [padded[:, y : y + height, x : x + width] for y in range(size) for x in range(size)]


def compositor(base: Tensor, overlay: Tensor) -> Tensor:
    alpha = overlay[..., 3:].int()
    blend = (overlay * alpha + base * (255 - alpha) + 127) // 255
    is_alpha = torch.arange(4, device=base.device) == 3
    return torch.where(is_alpha, 255, blend).to(torch.uint8)


def bgr_to_gray(images: Tensor) -> Tensor:
    blue, green, red = images.float().split(1, dim=-1)
    return to_bytes(0.114 * blue + 0.587 * green + 0.299 * red)


def convert_to(images: Tensor, gains: Tensor) -> Tensor:
    return to_bytes(images * gains)


def normalize(images: Tensor, mean: Tensor, std: Tensor) -> Tensor:
    return planar((images / 255 - mean) / std).contiguous()


def flip(images: Tensor) -> Tensor:
    return images.flip(2)


def rgb_to_hsv(images: Tensor) -> Tensor:
    red, green, blue = images.float().unbind(-1)
    value = red.maximum(green).maximum(blue)
    chroma = value - red.minimum(green).minimum(blue)
    not_red = torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    hue = (30 * torch.where(value == red, green - blue, not_red) / chroma.clamp(min=1)).round()
    channels = torch.where(hue < 0, hue + 180, hue), 255 * chroma / value.clamp(min=1), value
    return torch.stack([to_bytes(channel) for channel in channels], dim=-1)


def resize(images: Tensor, size: tuple[int, int], antialias: bool = False) -> Tensor:
    resized = functional.interpolate(planar(images).float(), size, mode="bilinear", antialias=antialias)
    return to_bytes(interleaved(resized))


def classifier_input(images: Tensor) -> Tensor:
    resized = functional.interpolate(planar(images).float(), (256, 455), mode="bilinear")
    return (resized[:, :, 16:240, 116:340].round() / 255).contiguous()


def detector_input(frames: Tensor) -> Tensor:
    """The planes are resized before their colour is converted, which spares a full-size RGB image in floats."""
    count, rows, width, _ = frames.shape
    height = rows * 2 // 3
    shrink = partial(functional.interpolate, size=(360, 640), mode="bilinear")
    luma = 1.164 * (shrink(planar(frames[:, :height]).float()) - 16).clamp(min=0)
    chroma = planar(frames[:, height:].reshape(count, height // 2, width // 2, 2)).float() - 128
    u, v = shrink(functional.interpolate(chroma, scale_factor=2)).split(1, dim=1)
    rgb = luma + torch.cat([1.596 * v, -0.391 * u - 0.813 * v, 2.018 * u], dim=1)
    return (functional.pad(rgb.round().clamp(0, 255), (0, 0, 140, 140), value=114) / 255).half().contiguous()


def sample(images: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Blend NHWC images at positions that are given in pixels. The result is NCHW."""
    count, height, width, _ = images.shape
    grid = torch.stack(torch.broadcast_tensors(2 * x / (width - 1) - 1, 2 * y / (height - 1) - 1), dim=-1)
    return functional.grid_sample(planar(images).float(), grid.expand(count, -1, -1, -1), align_corners=True)


def warp_affine(images: Tensor, inverse: Tensor) -> Tensor:
    rows, columns = (torch.arange(side, device=images.device) for side in images.shape[1:3])
    x, y = (weights[0] * columns + weights[1] * rows[:, None] + weights[2] for weights in inverse)
    return to_bytes(interleaved(sample(images, x, y)))


def gaussian_blur(images: Tensor) -> Tensor:
    bell = [math.exp(-0.5 * (offset / 1.1) ** 2) for offset in range(-2, 3)]
    weights = [down * across / sum(bell) ** 2 for down in bell for across in bell]
    return to_bytes(sum(weight * view for weight, view in zip(weights, shifted(images, 5, "reflect"), strict=True)))


def box_blur(images: Tensor) -> Tensor:
    return to_bytes(sum(view.int() for view in shifted(images, 5, "reflect")) / 25)


def middle(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return a.minimum(b).maximum(a.maximum(b).minimum(c))


def median_blur(images: Tensor) -> Tensor:
    views = shifted(images, 3, "replicate")
    rows = views[:3], views[3:6], views[6:]
    greatest_low = reduce(torch.maximum, [reduce(torch.minimum, row) for row in rows])
    least_high = reduce(torch.minimum, [reduce(torch.maximum, row) for row in rows])
    return middle(greatest_low, middle(*[middle(*row) for row in rows]), least_high)


def dilate(images: Tensor) -> Tensor:
    return reduce(torch.maximum, shifted(images, 3, "replicate"))


def equalize_hist(images: Tensor) -> Tensor:
    levels = images.flatten(1).long()
    counts = torch.zeros(len(images), 256, dtype=torch.int32, device=images.device)
    running = counts.scatter_add(1, levels, torch.ones_like(levels, dtype=torch.int32)).cumsum(1)
    darkest = torch.where(running > 0, running, levels.shape[1]).amin(1, keepdim=True)
    table = to_bytes((running - darkest) * (255 / (levels.shape[1] - darkest)))
    return table.gather(1, levels).view_as(images)


def crops(frame: Tensor, boxes: Tensor, side: int, mean: float, std: float) -> Tensor:
    """All the crops are sampled as one tall image, so that they take one launch."""
    top, left, height, width = boxes[:, :, None, None]
    centres = (torch.arange(side, device=frame.device) + 0.5) / side
    x = left + (centres * width - 0.5).clamp(min=0).minimum(width - 1)
    y = top + (centres[:, None] * height - 0.5).clamp(min=0).minimum(height - 1)
    tall = sample(frame[None], x.expand(-1, side, side).flatten(0, 1), y.flatten(0, 1))
    patches = tall.view(3, -1, side, side).transpose(0, 1)
    return ((patches.round() / 255 - mean) / std).contiguous()


def form(job: Job, device: torch.device) -> Callable[..., Tensor] | None:
    """The job's function of its images alone."""
    constant = partial(torch.tensor, dtype=torch.float32, device=device)
    match job.operator:
        case "convert_to":
            return partial(convert_to, gains=constant(job.arguments["scale"]))
        case "normalize":
            return partial(normalize, mean=constant(MEAN), std=constant(STD))
        case "resize" | "resize_antialias":
            size = job.arguments["height"], job.arguments["width"]
            return partial(resize, size=size, antialias=job.operator == "resize_antialias")
        case "warp_affine":
            return partial(warp_affine, inverse=constant(rotation(-15)))
        case "crops":
            boxes, size, scaling = CROPS.steps.values()
            return partial(crops, boxes=constant(list(boxes.values())), side=size["height"], **scaling)
    return next((partial(each) for each in WITHOUT_ARGUMENTS if each.__name__ == job.operator), None)


WITHOUT_ARGUMENTS = (
    compositor,
    bgr_to_gray,
    flip,
    rgb_to_hsv,
    classifier_input,
    detector_input,
    gaussian_blur,
    box_blur,
    median_blur,
    dilate,
    equalize_hist,
)


def run(job: Job, images: list[cupy.ndarray], dst: cupy.ndarray) -> tuple[Timing, np.ndarray] | None:
    tensors = [torch.from_dlpack(image) for image in images]
    function = form(job, tensors[0].device)
    if function is None:
        return None
    torch.compiler.reset()  # Dynamo counts all partials as one function, and allows a function only a few compiles
    compiled = torch.compile(function, fullgraph=True, dynamic=False)
    last = compiled(*tensors)[-1].cpu().numpy()
    timing = measure(lambda: compiled(*tensors), on_gpu=True, calls=CALLS_PER_ROUND)
    torch.cuda.empty_cache()  # CuPy has a pool of its own
    return timing, last
