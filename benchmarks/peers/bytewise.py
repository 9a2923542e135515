"""The Compositor as it is commonly written by hand: copy the base, then blend into the copy a byte at a time."""

import cupy
import numpy as np
from jobs.batches import Job

from opspec.bench.timing import Timing, measure

THREADS = 256
BLEND = r"""
extern "C" __global__ void blend(unsigned char* frame, const unsigned char* overlay, long long pixels) {
    long long pixel = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (pixel >= pixels) return;
    unsigned char* under = frame + 4 * pixel;
    const unsigned char* over = overlay + 4 * pixel;
    int alpha = over[3];
    for (int channel = 0; channel < 3; ++channel)
        under[channel] = (over[channel] * alpha + under[channel] * (255 - alpha) + 127) / 255;
    under[3] = 255;
}
"""


def run(job: Job, images: list[cupy.ndarray], dst: cupy.ndarray) -> tuple[Timing, np.ndarray] | None:
    if job.operator != "compositor":
        return None
    base, overlay = images
    blend, pixels = cupy.RawKernel(BLEND, "blend"), dst.size // 4

    def work() -> None:
        cupy.copyto(dst, base)
        blend((-(-pixels // THREADS),), (THREADS,), (dst, overlay, np.int64(pixels)))

    return measure(work, on_gpu=True), dst[-1].get()
