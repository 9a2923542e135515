"""Time what the scoreboard leaves out: every option value, other sizes, users' specs, respellings and fused pairs.

On a GPU it needs what `scoreboard.py` needs. With `--cpu` it times one image, beside OpenCV.
"""

import argparse
import multiprocessing
import re
import statistics
import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import Any

import numpy as np
import report
from jobs.cliffs import GROUPS, Call, Job

import opspec
from opspec.bench.timing import copy_speed, device_name, measure
from opspec.cases.compare import mismatch
from opspec.environment import usable_cores

CALLS_PER_ROUND, TURNS_ON_CPU = 2, 61


@cache
def noise(shape: tuple[int, ...], on_gpu: bool) -> Any:
    library = import_module("cupy") if on_gpu else np
    return library.random.default_rng(0).integers(0, 256, shape, np.uint8)


def fused(calls: tuple[Call, ...]) -> opspec.Operator:
    def operator(name: str | Path) -> opspec.Operator:
        return opspec.load(name) if isinstance(name, Path) else getattr(opspec.ops, name)

    return opspec.fuse(*(operator(call.operator).step(**call.arguments) for call in calls))


def in_turn(operators: list[opspec.Operator], source: Any) -> tuple[Callable[[], object], Any]:
    """The work, and the result that it writes again."""
    calls = []
    for operator in operators:
        result = operator(source)
        calls.append(partial(operator.into, result, source))
        source = result
    return lambda: [call() for call in calls], source


def is_right(job: Job, on_gpu: bool) -> bool | None:
    """Also fills the disk cache. None if the operators refuse the job, as some pairs do."""
    source = noise((2 if on_gpu else 1, *job.shape), on_gpu)
    try:
        result = fused(job.calls)(source)
    except opspec.InvalidArgument:
        return None
    if job.rival:
        wanted = in_turn([fused((call,)) for call in job.rival], source)[1]
    else:  # the kernel for any strides has none of the fast paths
        wanted = fused(job.calls)(source.repeat(2, axis=2)[:, :, ::2])
    result, wanted = (each.get() if on_gpu else each for each in (result, wanted))
    return all(mismatch(*pair) is None for pair in zip(result, wanted, strict=True))


def milliseconds(works: list[Callable[[], object]], on_gpu: bool) -> list[float]:
    """A shared processor's speed wanders, so there the sides take turns, and each one's median counts."""
    if on_gpu:
        return [measure(work, on_gpu, CALLS_PER_ROUND).seconds * 1000 for work in works]
    turns = [[timeit(work, number=1) * 1000 for work in works] for _ in range(TURNS_ON_CPU)]
    return list(map(statistics.median, zip(*turns, strict=True)))


def timed(job: Job, on_gpu: bool, copy: float) -> dict[str, Any]:
    source = noise((job.images if on_gpu else 1, *job.shape), on_gpu)
    work, result = in_turn([fused(job.calls)], source)
    figures: dict[str, Any] = {"title": job.title}
    rivals = []
    if job.rival:
        rivals = [in_turn([fused((call,)) for call in job.rival], source)[0]]
    else:
        peer, (call,) = import_module("peers.cvcuda_cliffs" if on_gpu else "peers.opencv_cliffs"), job.calls
        try:
            works = list(peer.works(call.name, call.arguments, result, source))
            for each in works:
                each()
            rivals = works
        except Exception as error:  # a library refuses some values, with errors of several types
            figures["not_run"] = report.not_run(f"{peer.NAME} on {job.title}", error)
    own, *others = milliseconds([work, *rivals], on_gpu)
    figures |= {"milliseconds": own, "share_of_copy": (source.nbytes + result.nbytes) / own * 1000 / copy}
    return figures | ({"rival": min(others)} if others else {})


def line(figures: dict[str, Any]) -> list[str]:
    own, rival = figures["milliseconds"], figures.get("rival")
    beside = [f"{rival:.3f}", f"{own / rival:.2f}"] if rival else ["", ""]
    return [figures["title"], f"{own:.3f}", f"{figures['share_of_copy']:.0%}", *beside]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS), help="by default, all of them")
    parser.add_argument("--match", default="", help="time only the jobs whose titles match this regular expression")
    parser.add_argument("--cpu", action="store_true", help="time the CPU back end")
    parser.add_argument("--out", type=Path, help="save the run as JSON")
    chosen = parser.parse_args()
    on_gpu, wrong = not chosen.cpu, []
    copy = copy_speed(on_gpu)
    run: dict[str, Any] = {"device": device_name(on_gpu), "copy_gigabytes_per_second": copy / 1e9}
    print(f"{run['device']}, copy at {copy / 1e9:,.0f} GB/s")
    with TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(usable_cores()) as pool:
        for group in chosen.groups:
            jobs = [job for job in GROUPS[group](Path(folder)) if re.search(chosen.match, job.title)]
            verdicts = list(zip(jobs, pool.map(partial(is_right, on_gpu=on_gpu), jobs, chunksize=1), strict=True))
            wrong += [job.title for job, verdict in verdicts if verdict is False]
            run[group] = [timed(job, on_gpu, copy) for job, verdict in verdicts if verdict]
            report.save(chosen.out, run)
            header = [group, "opspec, ms", "Share of copy", "Rival, ms", "Times the rival's"]
            print(f"\n{report.markdown(header, map(line, run[group]))}", flush=True)
    if wrong:
        sys.exit(f"wrong results, which were not timed: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
