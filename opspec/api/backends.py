"""Which back end does a call's work, and the one that needs no compiler."""

import warnings
from functools import cache

import numpy as np

from opspec.api import gpu
from opspec.api.call import Call, place_name
from opspec.api.images import Images
from opspec.codegen.kernel import Target
from opspec.dtypes import Array
from opspec.errors import Code, InvalidArgument
from opspec.ir.evaluate import Environment, run_program
from opspec.toolchain import counters, cxx

TARGETS = {"cuda": Target.GPU, "emulated": Target.GPU, "cpu": Target.CPU, "numpy": None}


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
