"""CV-CUDA's fewest calls for the jobs of `pipelines.py`."""

from collections.abc import Callable

import cvcuda
import numpy as np
import torch
from jobs.loops import SIDE, boxes_inside
from torchvision.transforms import v2

from peers import cvcuda_loops

Step = Callable[..., object]


def imagenet(count: int) -> Step:
    """Its boxes are drawn for the whole batch at once, with no second tries."""
    rng = np.random.default_rng(0)
    dst = cvcuda_loops.wrap_output(torch.empty(count, 3, SIDE, SIDE, device="cuda"))

    def step(planar: list[torch.Tensor]) -> None:
        sizes = np.array([image.shape[1:] for image in planar]).T
        kept = (sizes * np.sqrt(rng.uniform(0.08, 1, count))).astype(np.int64)
        images = [image.permute(1, 2, 0) for image in planar]
        cvcuda_loops.training(dst, images, boxes_inside(rng, kept, sizes), rng.random(count) < 0.5)

    return step


def composed(transform: v2.Compose) -> Step:
    """It takes only packed planes."""
    own = cvcuda.tv.Compose(transform.transforms)
    return lambda images: torch.stack([own(image.contiguous()) for image in images])


def video(logo: torch.Tensor) -> Step:
    rgb, drawn = torch.empty(2, 1, 1080, 1920, 3, dtype=torch.uint8, device="cuda")
    nv12 = torch.empty(1, 1620, 1920, 1, dtype=torch.uint8, device="cuda")
    corner = rgb[:, 16 : 16 + logo.shape[0], -16 - logo.shape[1] : -16]
    arrays = rgb, drawn, nv12, corner, logo[None, ..., :3].contiguous(), logo[None, ..., 3:].contiguous()
    first, second, dst, patch, colours, mask = (cvcuda.as_tensor(each, "NHWC") for each in arrays)
    conversion, standard = cvcuda.ColorConversion, cvcuda.ColorSpec.BT709

    def extents(boxes: np.ndarray) -> list[tuple[int, ...]]:
        return [(left, top, right - left + 1, bottom - top + 1) for left, top, right, bottom in boxes.tolist()]

    def step(frame: torch.Tensor, faces: np.ndarray, objects: np.ndarray) -> None:
        source = cvcuda.as_tensor(frame[None, ..., None], "NHWC")
        cvcuda.advcvtcolor_into(first, source, conversion.YUV2RGB_NV12, standard)
        cvcuda.boxblur_into(second, first, cvcuda.BlurBoxesI([[cvcuda.BlurBoxI(box, 15) for box in extents(faces)]]))
        outlines = [cvcuda.BndBoxI(box, 3, (0, 255, 0, 255), (0, 0, 0, 0)) for box in extents(objects)]
        cvcuda.bndbox_into(first, second, cvcuda.BndBoxesI([outlines]))
        cvcuda.composite_into(patch, colours, patch, mask)
        cvcuda.advcvtcolor_into(dst, first, conversion.RGB2YUV_NV12, standard)

    return step
