"""CV-CUDA on the scoreboard's jobs. Most are in `Job.peer`; the two here need their inputs rearranged, untimed."""

import cupy
import cvcuda
import numpy as np
from jobs.batches import CROPS, LINEAR, ON_STREAM, Job, Work

from opspec.bench.timing import Timing, measure


def compositor(dst: cvcuda.Tensor, base: cupy.ndarray, overlay: cupy.ndarray) -> Work:
    """`composite` takes three-channel images and a separate mask."""
    parts = overlay[..., :3], base[..., :3], overlay[..., 3:]
    foreground, background, mask = (cvcuda.as_tensor(part.copy(), "NHWC") for part in parts)
    return lambda: cvcuda.composite_into(dst, foreground, background, mask, **ON_STREAM)


def crops(dst: cvcuda.Tensor, frame: cupy.ndarray) -> Work:
    """One launch of the fused operator, on a batch of views."""
    boxes, size, scaling = CROPS.steps.values()
    views = [frame[y : y + height, x : x + width] for y, x, height, width in zip(*boxes.values(), strict=True)]
    batch = cvcuda.as_images(views, cvcuda.Format.RGB8)
    geometry = (size["width"], size["height"]), LINEAR, (0, 0)
    keywords = {"scale": 1 / 255 / scaling["std"], "offset": -scaling["mean"] / scaling["std"], **ON_STREAM}
    return lambda: cvcuda.resize_crop_convert_reformat_into(dst, batch, *geometry, **keywords)


REARRANGED = {"compositor": compositor, "crops": crops}


def run(job: Job, images: list[cupy.ndarray], dst: cupy.ndarray) -> tuple[Timing, np.ndarray] | None:
    output = cvcuda.as_tensor(dst, job.out_layout)
    if job.peer:
        work = job.peer(output, cvcuda.as_tensor(images[0], "NHWC"))
    elif job.operator in REARRANGED:
        work = REARRANGED[job.operator](output, *images)
    else:
        return None
    return measure(work, on_gpu=True), dst[-1].get()
