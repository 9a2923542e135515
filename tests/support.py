"""Helpers that the tests share."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent, indent

import numpy as np
import pytest

import opspec
from opspec.api import gpu
from opspec.api.chain import chain_of
from opspec.cases.compare import mismatch
from opspec.cases.pixels import draw_image
from opspec.dtypes import dtype_named
from opspec.toolchain import warm_start

ROOT = Path(__file__).resolve().parent.parent
CUDA = pytest.param("cuda", marks=pytest.mark.gpu)
ON_GPU_SCHEDULE = ["emulated", CUDA]
COMPILED = ["cpu", *ON_GPU_SCHEDULE]
BACKENDS = ["numpy", *COMPILED]


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def spec_text(semantics, extra="", dtypes="uint8", channels="1, 3, 4", name="Probe"):
    head = f"opspec: 1\nname: {name}\nsummary: A test.\nsupport: {{dtypes: [{dtypes}], channels: [{channels}]}}\n"
    body = f"semantics: |\n{indent(dedent(semantics).strip(), '  ')}\n" if semantics else ""
    return f"{head}{dedent(extra).strip()}\n{body}"


def image(*shape, dtype="uint8", kind="random", seed=0):
    flat = draw_image(
        kind, dtype_named(dtype), (int(np.prod(shape[:-2])), *shape[-2:]), (), np.random.default_rng(seed)
    )
    return flat.reshape(shape)


def row(values, dtype="uint8"):
    return np.array([values], dtype)


def to_backend(value, backend):
    """The same values and strides, where that back end can reach them."""
    if isinstance(value, list):
        return [to_backend(item, backend) for item in value]
    if backend != "cuda":
        return value
    if not value.size:
        return gpu.cupy().empty(value.shape, value.dtype)
    low, high = np.lib.array_utils.byte_bounds(value)
    low -= low % 16
    block = gpu.cupy().empty(high - low, np.uint8)
    block.data.copy_from_host(low, high - low)
    return gpu.cupy().ndarray(value.shape, value.dtype, block.data + (value.ctypes.data - low), value.strides)


def to_host(value):
    if isinstance(value, dict):
        return {key: to_host(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(to_host, value))
    return value.get() if hasattr(value, "get") else value


def run(operator, backend, *images, **arguments):
    return to_host(operator(*(to_backend(each, backend) for each in images), backend=backend, **arguments))


def forget_plans():
    warm_start.plan.cache_clear()
    chain_of.cache_clear()


def cpu_sources(operator, source, **arguments):
    return [kernel.source for kernel in operator.kernels(None, source, backend="cpu", **arguments)]


def check_on_cpu(operator, source, **arguments):
    assert_same(operator(source, backend="cpu", **arguments), operator(source, backend="numpy", **arguments))


def assert_same(got, wanted):
    """Bit for bit, except for NaN payloads."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    assert mismatch(got.reshape(1, -1, 1), wanted.reshape(1, -1, 1)) is None


def refusal(call, *images, **arguments):
    with pytest.raises(opspec.InvalidArgument) as caught:
        call(*images, **arguments)
    return caught.value


def calls_made(work):
    """Of functions in Python and in C: a measure of work that does not vary from run to run."""
    count = 0

    def note(frame, event, argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def python(code, **keywords):
    """Run code in a fresh interpreter, and return what it prints."""
    result = subprocess.run([sys.executable, "-c", dedent(code)], capture_output=True, text=True, **keywords)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout
