"""The host time of one call on tiny images, beside a bare CuPy launch and CV-CUDA. Needs torch and CV-CUDA."""

import statistics
import time
from collections.abc import Callable
from itertools import cycle

import cupy
import cvcuda
import numpy as np
import report
import torch
from jobs.batches import LINEAR, ON_STREAM, Work

import opspec
from opspec import ops

ROUNDS = 21
WARM_CALLS, NEW_CALLS = 200, 10  # in a round
SIDE, BOXES, LIST_LENGTH = 8, 50, 64
Pair = tuple[Work, Work | None]  # opspec's call, and CV-CUDA's


def microseconds(call: Work, calls: int) -> float:
    call()
    rounds = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        rounds.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(rounds)


def flip_into() -> Pair:
    source, dst = cupy.zeros((2, 1, SIDE, SIDE, 4), "uint8")
    their_source, their_dst = cvcuda.as_tensor(source, "NHWC"), cvcuda.as_tensor(dst, "NHWC")
    return lambda: ops.flip_into(dst, source), lambda: cvcuda.flip_into(their_dst, their_source, 1, **ON_STREAM)


def flip_torch() -> Pair:
    tensor = torch.zeros(1, SIDE, SIDE, 4, dtype=torch.uint8, device="cuda")

    def peer() -> torch.Tensor:
        return torch.as_tensor(cvcuda.flip(cvcuda.as_tensor(tensor, "NHWC"), 1).cuda(), device="cuda")

    return lambda: ops.flip(tensor), peer


def resize_list(is_new: bool) -> Pair:
    """CV-CUDA needs its batch built again only if the list is new."""
    rng = np.random.default_rng(0)
    sizes = rng.integers(SIDE, 4 * SIDE, (ROUNDS * NEW_CALLS + 1 if is_new else 1, LIST_LENGTH, 2)).tolist()
    lists = cycle([[cupy.zeros((*size, 3), "uint8") for size in listed] for listed in sizes])
    dst = cupy.zeros((LIST_LENGTH, SIDE, SIDE, 3), "uint8")
    their_dst, batch = (cvcuda.as_images(list(each), cvcuda.Format.RGB8) for each in (dst, next(lists)))

    def peer() -> None:
        source = cvcuda.as_images(next(lists), cvcuda.Format.RGB8) if is_new else batch
        cvcuda.resize_into(their_dst, source, LINEAR, **ON_STREAM)

    return lambda: ops.resize_into(dst, next(lists), height=SIDE, width=SIDE), peer


def crops(is_new: bool) -> Pair:
    frame, dst = cupy.zeros((512, 512, 3), "uint8"), cupy.zeros((BOXES, 3, SIDE, SIDE), "float32")
    drawn = cycle(np.random.default_rng(0).integers(SIDE, 256, (ROUNDS * NEW_CALLS + 1, 4, BOXES)))
    their_dst = cvcuda.as_tensor(dst, "NCHW")

    def chain() -> opspec.Operator:
        crop = ops.crop.step(**dict(zip(("top", "left", "height", "width"), next(drawn), strict=True)))
        return opspec.fuse(crop, ops.resize.step(height=SIDE, width=SIDE), ops.normalize.step(mean=0.5, std=0.25))

    def views() -> cvcuda.ImageBatchVarShape:
        boxes = next(drawn).T.tolist()
        return cvcuda.as_images([frame[y : y + h, x : x + w] for y, x, h, w in boxes], cvcuda.Format.RGB8)

    def ours(operator: opspec.Operator) -> None:
        operator.into(dst, frame, out_layout="NCHW")

    def theirs(batch: cvcuda.ImageBatchVarShape) -> None:
        cvcuda.resize_crop_convert_reformat_into(their_dst, batch, (SIDE, SIDE), LINEAR, (0, 0), **ON_STREAM)

    if is_new:
        return lambda: ours(chain()), lambda: theirs(views())
    operator, batch = chain(), views()
    return lambda: ours(operator), lambda: theirs(batch)


def bare_launch() -> Pair:
    source, dst = cupy.zeros((2, 16), "uint8")
    bare = cupy.RawKernel('extern "C" __global__ void bare(char* source, char* dst) {}', "bare")
    return lambda: bare((1,), (1,), (source, dst)), None


ROWS: list[tuple[str, Callable[[], Pair], int]] = [
    ("A bare CuPy launch", bare_launch, WARM_CALLS),
    ("`flip_into`", flip_into, WARM_CALLS),
    ("`flip`, torch in and out", flip_torch, WARM_CALLS),
    (f"{BOXES} crops, the same boxes", lambda: crops(is_new=False), WARM_CALLS),
    (f"{BOXES} crops, new boxes each call", lambda: crops(is_new=True), NEW_CALLS),
    (f"Resize, the same list of {LIST_LENGTH}", lambda: resize_list(is_new=False), WARM_CALLS),
    ("Resize, a new list each call", lambda: resize_list(is_new=True), NEW_CALLS),
]


def main() -> None:
    lines = [
        [title, *(f"{microseconds(call, calls):,.1f}" if call else "" for call in prepare())]
        for title, prepare, calls in ROWS
    ]
    print(report.cpu_name(), end="\n\n")
    print(report.markdown(["Call", "opspec, µs", "CV-CUDA, µs"], lines))


if __name__ == "__main__":
    main()
