"""The wall time of whole pipelines, with new values at every step. Needs torchvision; on a GPU, also CV-CUDA."""

import argparse
import re
import statistics
import time
from typing import Any

import report
import torch
from jobs.pipelines import Job, Jobs, Step

import opspec

ROUNDS = 5
SLOW_STEP = 100  # ms: one such step is a round


def milliseconds(step: Step, drawn: list[tuple[Any, ...]], device: str) -> float:
    wait = getattr(torch, device).synchronize
    wait()
    start = time.perf_counter()
    for values in drawn:
        step(*values)
    wait()
    return (time.perf_counter() - start) / len(drawn) * 1000


def row(job: Job, device: str, peers: list[str]) -> list[str]:
    first, sides = [job.draw()], {"opspec": job.step}
    first_call = milliseconds(job.step, first, device)
    before = opspec.stats().launches
    job.step(*first[0])
    launches = opspec.stats().launches - before
    slow = set()
    for name in job.peers.keys() & peers:
        try:
            if milliseconds(step := job.peers[name](), first, device) > SLOW_STEP:
                slow.add(name)
            sides[name] = step
        except Exception as error:  # each library has its own ways to fail
            report.not_run(f"{name} on {job.title}", error)
    rounds = []
    for _ in range(ROUNDS):
        drawn = [job.draw() for _ in range(5 if device == "cuda" else 1)]
        rounds.append(
            {name: milliseconds(step, drawn[: 1 if name in slow else None], device) for name, step in sides.items()}
        )
    times = {name: statistics.median(each[name] for each in rounds) for name in sides}
    beside = [f"{times[name]:,.2f} ({times[name] / times['opspec']:.1f}x)" if name in times else "" for name in peers]
    return [job.title, f"{times['opspec']:.3g}", str(launches), f"{first_call / 1000:.1f}", *beside]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="time the CPU back end, on 64 images and not 256")
    parser.add_argument("--match", default="", help="time only the jobs whose titles match this regular expression")
    chosen = parser.parse_args()
    device, images, peers = ("cpu", 64, ["torch"]) if chosen.cpu else ("cuda", 256, ["torch", "CV-CUDA"])
    rows = [row(job, device, peers) for job in Jobs(device, images) if re.search(chosen.match, job.title)]
    print(report.markdown(["Step", "opspec, ms", "Launches", "First call, s", *(f"{p}, ms" for p in peers)], rows))


if __name__ == "__main__":
    main()
