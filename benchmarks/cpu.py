"""Time the CPU back end beside OpenCV on one 1080p image, at an equal thread count: `cpu.py THREADS [names]`."""

import os
import statistics
import sys
import time
from collections.abc import Callable

import cv2
import numpy as np
from jobs.cpu import JOBS, Job

from opspec import ops
from opspec.bench.timing import device_name

ROUNDS = 15
TINY_CALLS = 5000


def medians(*works: Callable[[], object]) -> list[float]:
    """The sides take turns, so that a busy moment slows both. A turn's first call only warms the caches."""
    rounds = {work: [] for work in works}
    for _ in range(ROUNDS):
        for work in works:
            work()
            start = time.perf_counter()
            work()
            rounds[work].append(time.perf_counter() - start)
    return [statistics.median(seconds) for seconds in rounds.values()]


def check(job: Job, ours: np.ndarray) -> None:
    theirs = np.zeros_like(ours)
    job.peer(*job.images, theirs)
    difference = np.abs(np.float64(ours) - theirs).max()
    if job.tolerance is not None and difference > job.tolerance:
        sys.exit(f"{job.operator} differs from OpenCV by {difference}")


def row(job: Job) -> str:
    operator = getattr(ops, job.operator)
    dst = operator(*job.images, **job.arguments)
    check(job, dst)
    own, theirs = medians(lambda: operator.into(dst, *job.images, **job.arguments), lambda: job.peer(*job.images, dst))
    return f"| {operator.specs[0].name} | {own * 1000:.2f} | {theirs * 1000:.2f} | {own / theirs:.2f} |"


def tiny_resize() -> str:
    """All that it measures is the cost of a call."""
    image = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    sizes = np.random.default_rng(0).integers(4, 21, (TINY_CALLS, 2)).tolist()

    def ours(sizes: list[list[int]]) -> None:
        for height, width in sizes:
            ops.resize(image, height=height, width=width)

    def theirs() -> None:
        for height, width in sizes:
            cv2.resize(image, (width, height))

    seconds = medians(lambda: ours(sizes), lambda: ours(sorted(sizes)), theirs)
    new, repeated, peer = (each / TINY_CALLS * 1e6 for each in seconds)
    return f"16x16 to a new size: {new:.1f} µs; to the same size again: {repeated:.1f} µs; cv2.resize: {peer:.1f} µs"


def main(threads: str, *names: str) -> None:
    os.environ["OPSPEC_THREADS"] = threads
    cv2.setNumThreads(int(threads))
    print(f"{device_name(on_gpu=False)}, OpenCV {cv2.__version__}\n")
    print("| Operator | opspec, ms | OpenCV, ms | Times OpenCV's |\n|---|---|---|---|")
    for job in JOBS:
        if job.operator in names or not names:
            print(row(job), flush=True)
    print(f"\n{tiny_resize()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
