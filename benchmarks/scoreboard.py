"""Time opspec and its peers side by side, in one run on one machine, and print a Markdown table.

Needs a GPU, the `oracles` extra and CV-CUDA 0.19 (`pip install cvcuda-cu13`). The loops need torch,
and the `torch` peer needs Triton too.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import report
from chart import PEERS, table
from jobs import oracle
from jobs.batches import Job, select

from opspec.bench.timing import Timing, copy_speed, measure
from opspec.layouts import interleave


def expected_last(job: Job, images: list[cupy.ndarray]) -> np.ndarray:
    """The oracle's result for the job's last sample."""
    if not job.steps:
        return oracle.expected(job.operator, [image[-1].get() for image in images], job.arguments)
    sample = images[0].get()
    for name, arguments in job.steps.items():
        of_last = {key: value[-1] if isinstance(value, list) else value for key, value in arguments.items()}
        sample = oracle.expected(name, [sample], of_last)
    return sample


def share_off(job: Job, last: np.ndarray, wanted: np.ndarray) -> float:
    return oracle.share_off(interleave(last, job.out_layout.removeprefix("N")), wanted)


def figures(timing: Timing) -> dict[str, float]:
    return {"milliseconds": timing.seconds * 1000, "spread": timing.spread}


def run_peer(peer: str, job: Job, images: list[cupy.ndarray], dst: cupy.ndarray, wanted: np.ndarray) -> dict | None:
    """None if the peer cannot express the job.

    Each module in `peers` has `run(job, images, dst)`, which returns its timing and its last sample's result, or None.
    """
    try:
        dst.fill(0)  # so that a peer gets no credit for what was written before it
        outcome = import_module(f"peers.{peer}").run(job, images, dst)
        if outcome is None:
            return None
        timing, last = outcome
        return {**figures(timing), "off_oracle": share_off(job, last, wanted)}
    except Exception as error:  # each library has its own ways to fail, and none should cost the rest of the run
        return {"not_run": report.not_run(f"{PEERS[peer]} on {job.title}", error)}


def run_job(job: Job, peers: list[str], copy: float) -> dict[str, Any]:
    operator = job.build()
    images = [cupy.random.default_rng(seed).integers(0, 256, job.shape, cupy.uint8) for seed in range(job.inputs)]
    wanted = expected_last(job, images)
    dst = operator(*images, **job.arguments)
    if share_off(job, dst[-1].get(), wanted):
        raise SystemExit(f"{job.title} differs from its oracle")
    timing = measure(lambda: operator.into(dst, *images, **job.arguments), on_gpu=True)
    moved = dst.nbytes + sum(image.nbytes for image in images)
    outcomes = {peer: run_peer(peer, job, images, dst, wanted) for peer in peers}
    return {
        "title": job.title,
        "shape": job.shape,
        "opspec": {**figures(timing), "share_of_copy": moved / timing.seconds / copy if job.reads_all else None},
        "peers": {peer: outcome for peer, outcome in outcomes.items() if outcome},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="time only these batches, such as resize or crops, and no loops")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="by default, all of them")
    parser.add_argument("--out", type=Path, help="save the run as JSON, for chart.py")
    chosen = parser.parse_args()
    jobs = select(chosen.operators)
    copy = copy_speed(on_gpu=True)
    run = {"hardware": report.hardware(), "copy_gigabytes_per_second": copy / 1e9, "jobs": []}
    if not chosen.operators:
        run["loops"] = import_module("real_loops").run_loops(chosen.peers)  # only these need torch
    for job in jobs:
        run["jobs"].append(run_job(job, chosen.peers, copy))
        report.save(chosen.out, run)  # after each job, so that a run that is cut short leaves what it has
        print(f"timed {job.title}", file=sys.stderr)
    print(table({**run, "versions": report.versions()}))


if __name__ == "__main__":
    main()
