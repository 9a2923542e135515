"""The wall time of a step in loops that have new values at every call. Needs a GPU, torch and CV-CUDA."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import report
import torch
from chart import LOOP_PEERS, loop_table
from jobs.loops import LOOPS, Loop, Values

ROUNDS = 7


def microseconds(step: Callable[..., None], drawn: list[Values]) -> tuple[float, float]:
    """Of a step, in a loop that waits only at its end: with that wait, and on the host alone."""
    bytes(1 << 16)  # the allocator now tidies up what the last round freed, which takes it milliseconds
    torch.cuda.synchronize()
    start = time.perf_counter()
    for values in drawn:
        step(*values)
    queued = time.perf_counter()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / len(drawn) * 1e6, (queued - start) / len(drawn) * 1e6


def to_host(value: Any) -> Any:
    if isinstance(value, list):
        return [to_host(item) for item in value]
    return value.cpu() if isinstance(value, torch.Tensor) else value


def checked_result(loop: Loop, dst: torch.Tensor, values: Values) -> torch.Tensor:
    """The gate holds the CPU back end to the oracles, and this holds the loop to it."""
    wanted = torch.empty_like(dst, device="cpu")
    loop.step(wanted, *map(to_host, values))
    loop.step(dst, *values)
    if not torch.equal(dst.cpu(), wanted):
        raise SystemExit(f"{loop.title} differs from the CPU back end")
    return dst.float().clone()


def run_loop(loop: Loop, peers: list[str]) -> dict[str, Any]:
    """The sides take turns, on values that are drawn anew for each round."""
    rng, (shape, dtype) = np.random.default_rng(0), loop.output
    dst, first = torch.empty(shape, dtype=dtype, device="cuda"), loop.draw(rng)
    wanted = checked_result(loop, dst, first)
    steps, outcomes = {"opspec": partial(loop.step, dst)}, {}
    for peer in peers:
        try:
            module = import_module(f"peers.{peer}_loops")
            step = partial(getattr(module, loop.peer), module.wrap_output(dst.zero_()))
            microseconds(step, [first])
            steps[peer], outcomes[peer] = step, {"mean_gap": float((dst - wanted).abs().mean())}
        except Exception as error:  # each library has its own ways to fail
            outcomes[peer] = {"not_run": report.not_run(f"{LOOP_PEERS[peer]} on {loop.title}", error)}
    rounds: dict[str, list[tuple[float, float]]] = {side: [] for side in (*steps, "repeated")}
    for _ in range(ROUNDS):
        drawn = [loop.draw(rng) for _ in range(loop.steps)]
        for side, step in steps.items():
            rounds[side].append(microseconds(step, drawn))
        rounds["repeated"].append(microseconds(steps["opspec"], drawn[:1] * loop.steps))
    medians = {side: statistics.median(wall for wall, _ in times) for side, times in rounds.items()}
    on_host = [statistics.median(host for _, host in rounds[side]) for side in ("opspec", "repeated")]
    for peer in steps.keys() - {"opspec"}:
        outcomes[peer]["microseconds"] = medians[peer]
    return {"title": loop.title, "microseconds": medians["opspec"], "on_host": on_host, "peers": outcomes}


def run_loops(peers: list[str]) -> list[dict[str, Any]]:
    return [run_loop(loop, [peer for peer in peers if peer in LOOP_PEERS]) for loop in LOOPS]


if __name__ == "__main__":
    print(loop_table(run_loops(list(LOOP_PEERS))))
