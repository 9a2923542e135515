"""Running a call's work: which back end does it, and how on the host's cores or in the evaluator."""

import ctypes
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np

from opspec.codegen.kernel import Target
from opspec.dtypes import Array
from opspec.environment import integer_setting, usable_cores
from opspec.errors import Code, InvalidArgument
from opspec.ir.evaluate import Environment, run_program
from opspec.runtime import counters, cxx, gpu
from opspec.runtime.call import Call, place_name
from opspec.runtime.images import Images
from opspec.runtime.launches import Launch, Launches

TARGETS = {"cuda": Target.GPU, "emulated": Target.GPU, "cpu": Target.CPU, "numpy": None}
_PIXELS_PER_THREAD = 131_072


def choose_backend(requested: object, device: int | None) -> str:
    if requested is None:
        if device is not None:
            return "cuda"
        return "cpu" if cxx.find_compiler() else _fall_back()
    if not isinstance(requested, str) or requested not in TARGETS:
        raise InvalidArgument(Code.BAD_BACKEND, f"`backend` cannot be {requested!r}; use {', '.join(TARGETS)}")
    if requested == "cuda" and device is None:
        gpu.device_count()  # the missing GPU is the better message, if there is none
    if (requested == "cuda") != (device is not None):
        raise InvalidArgument(
            Code.DEVICE_MISMATCH, f"the {requested} back end cannot use arrays on {place_name(device)}"
        )
    return requested


@cache
def _fall_back() -> str:
    warnings.warn(f"no C++ compiler was found, so the slow NumPy back end is used; {cxx.INSTALL_HINT}", stacklevel=2)
    return "numpy"


def run_evaluator(call: Call, images: dict[str, Images], addresses: list[int]) -> None:
    def of_sample(values: dict[str, Array], sample: int, shared_rank: int) -> dict[str, Array]:
        return {
            name: np.asarray(value[sample]) if value.ndim > shared_rank else value for name, value in values.items()
        }

    for sample in range(call.samples):
        views = {
            name: each.view(address, sample) for (name, each), address in zip(images.items(), addresses, strict=True)
        }
        if views[call.program.outputs[0]].size:
            run_program(
                call.program, Environment(of_sample(call.symbols, sample, 0), of_sample(call.params, sample, 1), views)
            )
    counters.launches.add(len(call.plan.stages) if call.samples else 0)


def thread_count() -> int:
    return max(integer_setting("OPSPEC_THREADS", usable_cores()), 1)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(threads, "opspec")


def run_on_host(launches: Launches, addresses: list[int]) -> None:
    for launch in launches.items:  # all of them first, so that a failed build leaves nothing half-written
        launch.function = launch.function or cxx.load(launch.kernel)
    if launches.workspace_offsets:
        scratch = np.empty(launches.workspace_bytes, np.uint8)
        start = scratch.ctypes.data
        addresses = addresses + [start + offset for offset in launches.workspace_offsets]
    for launch in launches.items:
        buffers = [addresses[slot] for slot in launch.slots]
        if launch.cleared_bytes:
            ctypes.memset(buffers[-1], 0, launch.cleared_bytes)
        _run_blocks(launch, (ctypes.c_void_p * len(buffers))(*buffers))
    counters.launches.add(len(launches.items))


def _run_blocks(launch: Launch, buffers: object) -> None:
    """ctypes releases the GIL for the length of each call."""
    shared = launch.records.ctypes.data, int(len(launch.records) > 1), buffers, launch.blocks
    total = launch.samples * launch.blocks
    worthwhile = min(launch.positions // _PIXELS_PER_THREAD, total)
    threads = min(thread_count(), worthwhile) if worthwhile > 1 else 1
    if threads == 1:
        launch.function(*shared, 0, total)
        return
    own, *others = pairwise(total * part // threads for part in range(threads + 1))
    pending = [_pool(os.getpid(), thread_count()).submit(launch.function, *shared, *span) for span in others]
    try:
        launch.function(*shared, *own)
    finally:
        for each in pending:
            each.result()
