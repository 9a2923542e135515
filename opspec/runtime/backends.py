"""Running a call's work: which back end does it, and how on the host's cores or in the evaluator."""

import ctypes
import warnings
from functools import cache
from importlib.resources import files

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
def _run_shared() -> cxx.HostFunction:
    source = files(__package__).joinpath("threads.cpp").read_text(encoding="utf-8")
    function = cxx.load_library(source).run_shared
    pointer, count = ctypes.c_void_p, ctypes.c_int64
    function.argtypes, function.restype = (pointer, pointer, count, pointer, count, count, count), None
    return function


def run_on_host(launches: Launches, addresses: list[int]) -> None:
    """ctypes releases the GIL for the length of each kernel."""
    helpers = list(map(_helpers, launches.items))
    run_shared = _run_shared() if any(helpers) else None
    for launch in launches.items:  # all of them first, so that a failed build leaves nothing half-written
        launch.function = launch.function or cxx.load(launch.kernel)
    if launches.workspace_offsets:
        scratch = np.empty(launches.workspace_bytes, np.uint8)
        start = scratch.ctypes.data
        addresses = addresses + [start + offset for offset in launches.workspace_offsets]
    for launch, count in zip(launches.items, helpers, strict=True):
        buffers = (ctypes.c_void_p * len(launch.slots))(*[addresses[slot] for slot in launch.slots])
        if launch.cleared_bytes:
            ctypes.memset(addresses[launch.slots[-1]], 0, launch.cleared_bytes)
        shared = launch.records_address, int(len(launch.records) > 1), buffers, launch.blocks
        if run_shared and count:
            run_shared(launch.function, *shared, launch.samples * launch.blocks, count)
        else:
            launch.function(*shared, 0, launch.samples * launch.blocks)
    counters.launches.add(len(launches.items))


def _helpers(launch: Launch) -> int:
    """How many threads besides the caller's are worth waking."""
    worthwhile = min(launch.positions // _PIXELS_PER_THREAD, launch.samples * launch.blocks)
    return min(thread_count(), worthwhile) - 1 if worthwhile > 1 else 0
