"""Measure how time and memory grow with ten times the pixels, the batch, the chain's length and the number of specs.

Runs on one thread of the host. A time is the least processor time of a few runs; memory is the peak that tracemalloc
sees in another run, which counts NumPy's arrays but not the inputs.
"""

import argparse
import gc
import os
import time
import tracemalloc
from collections.abc import Callable
from itertools import pairwise

from jobs.growth import WORKLOADS, Workload
from report import cpu_name, markdown

from opspec.toolchain import warm_start

MOST_RUNS = 5
ENOUGH_SECONDS = 2


def milliseconds(workload: Workload, size: int) -> float:
    runs: list[float] = []
    while len(runs) < MOST_RUNS and sum(runs) < ENOUGH_SECONDS:
        work = workload.prepare(size)
        gc.collect()
        start = time.process_time()
        work()
        runs.append(time.process_time() - start)
    return min(runs) * 1000


def megabytes(workload: Workload, size: int) -> float:
    work = workload.prepare(size)
    gc.collect()
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def columns(gauge: Callable[[Workload, int], float], workload: Workload, sizes: tuple[int, ...]) -> list[str]:
    """The figure at each size, and the ratio of each to the one before."""
    figures = [gauge(workload, size) for size in sizes]
    shown = (f"{figure:,.{2 if figure < 10 else 0}f}" for figure in figures)
    return [" / ".join(shown), ", ".join(f"{larger / smaller:.1f}x" for smaller, larger in pairwise(figures))]


def row(workload: Workload, sizes: tuple[int, ...]) -> list[str]:
    workload.prepare(sizes[0])()  # imports and kernel builds would flatter the ratios
    title = [workload.title, " / ".join(f"{size:,}" for size in sizes)]
    return [*title, *columns(milliseconds, workload, sizes), *columns(megabytes, workload, sizes)]


def main() -> None:
    groups = list(dict.fromkeys(workload.group for workload in WORKLOADS))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=groups)
    parser.add_argument("--quick", action="store_true", help="leave out the largest size, which takes minutes")
    chosen = parser.parse_args()
    os.environ["OPSPEC_THREADS"] = "1"
    print(f"One thread of {cpu_name()}\n")
    workloads = [workload for workload in WORKLOADS if workload.group in chosen.only]
    rows = (row(workload, workload.sizes[:-1] if chosen.quick else workload.sizes) for workload in workloads)
    with warm_start.bypassed():  # or a repeat would read its kernels from the disk
        print(markdown(["What grows", "Sizes", "Time, ms", "Growth", "Peak memory, MB", "Growth"], rows))


if __name__ == "__main__":
    main()
