"""Timing one piece of work, on a GPU or on the host."""

import platform
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opspec.api import gpu
from opspec.core import native

_ROUNDS = 7
_GPU_CALLS_PER_ROUND = 10
_GPU_COPY_BYTES = 2**30
_HOST_COPY_BYTES = 2**27


@dataclass(frozen=True)
class Timing:
    """The median time of one call, and the interquartile range of the rounds as a share of it."""

    seconds: float
    spread: float


def measure(work: Callable[[], object], on_gpu: bool, calls: int = _GPU_CALLS_PER_ROUND) -> Timing:
    """On a GPU, `work` enqueues on CuPy's current stream and is timed by events, `calls` times a round."""
    work()
    rounds = [_gpu_round(work, calls) if on_gpu else _host_round(work) for _ in range(_ROUNDS)]
    lower, median, upper = statistics.quantiles(rounds, n=4)
    return Timing(median, (upper - lower) / median)


def device_name(on_gpu: bool) -> str:
    if not on_gpu:
        return f"{platform.machine()} CPU, {native.thread_count()} threads"
    gpu.device_count()
    runtime = gpu.cupy().cuda.runtime
    return str(runtime.getDeviceProperties(runtime.getDevice())["name"].decode())


def copy_speed(on_gpu: bool) -> float:
    """Bytes read plus bytes written per second, by a copy of random data much larger than the cache."""
    library = gpu.cupy() if on_gpu else np
    block = library.asarray(np.random.default_rng(0).integers(0, 256, 2**24, np.uint8))
    source = library.tile(block, (_GPU_COPY_BYTES if on_gpu else _HOST_COPY_BYTES) // block.size)
    target = library.empty_like(source)
    return float(2 * source.nbytes / measure(lambda: library.copyto(target, source), on_gpu).seconds)


def _gpu_round(work: Callable[[], object], calls: int) -> float:
    cuda = gpu.cupy().cuda
    start, end = cuda.Event(), cuda.Event()
    work()  # so that the device is busy, and not waiting for the host, when the clock starts
    start.record()
    for _ in range(calls):
        work()
    end.record()
    end.synchronize()
    return float(cuda.get_elapsed_time(start, end)) / 1000 / calls


def _host_round(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
