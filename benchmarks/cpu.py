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


def main(threads: str, *names: str) -> None:
    os.environ["OPSPEC_THREADS"] = threads
    cv2.setNumThreads(int(threads))
    print(f"{device_name(on_gpu=False)}, OpenCV {cv2.__version__}\n")
    print("| Operator | opspec, ms | OpenCV, ms | Times OpenCV's |\n|---|---|---|---|")
    for job in JOBS:
        if job.operator in names or not names:
            print(row(job), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
