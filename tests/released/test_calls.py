"""Calls give what release 0.1.0 gave. Each line of `calls.txt` is a call and the outcome that was recorded from it."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import opspec
from opspec import ops

LINES = Path(__file__).with_name("calls.txt").read_text().splitlines()
RECORDED = dict(line.split("  ->  ") for line in LINES if line and not line.startswith("#"))


def pixels(*shape, dtype="uint8"):
    """The same with any NumPy, unlike its random numbers."""
    index = np.arange(np.prod(shape), dtype=np.int64)
    return ((index * index * 7 + index * 31 + len(index)) % 251).reshape(shape).astype(dtype)


def read_only(array):
    array.flags.writeable = False
    return array


def shifted(array):
    """The same values, one byte off their alignment."""
    moved = np.ndarray(array.shape, array.dtype, np.zeros(array.nbytes + 1, np.uint8), 1)
    moved[...] = array
    return moved


def described(result):
    if isinstance(result, np.ndarray):
        return f"{result.dtype}{list(result.shape)} {hashlib.sha256(result.tobytes()).hexdigest()[:8]}"
    if isinstance(result, list | tuple) and any(isinstance(item, np.ndarray | list) for item in result):
        return f"{type(result).__name__}({'; '.join(map(described, result))})"
    if isinstance(result, dict):
        return "{" + ", ".join(f"{name}={described(value)}" for name, value in result.items()) + "}"
    return repr(result)


def outcome(call, backend):
    names = {name: getattr(ops, name) for name in dir(ops) if name in call}
    names |= {"np": np, "fuse": opspec.fuse, "tap": opspec.tap, "pixels": pixels, "read_only": read_only}
    names |= {"shifted": shifted, "rgb": pixels(12, 20, 3), "grey": pixels(12, 20), "batch": pixels(3, 12, 20, 3)}
    names |= {"mixed": [pixels(12, 20, 3), pixels(7, 9, 3), pixels(30, 11, 3)], "zeros": partial(np.zeros, dtype="u1")}
    try:
        return described(eval(call, names | {"on": {"backend": backend}}))
    except opspec.InvalidArgument as error:
        return f"refused: {error.code}"


@pytest.mark.parametrize("call", RECORDED)
def test_a_call_gives_what_it_gave(call):
    for backend in ("numpy", "cpu", "emulated") if "**on" in call else ("numpy",):
        assert outcome(call, backend) == RECORDED[call], backend


def test_an_operators_members():
    chain = opspec.fuse(ops.compositor, ops.invert)
    assert (chain.input_names, chain.__name__) == (["source", "step1.overlay"], "compositor_invert")
    assert repr(chain) == "<opspec operator Compositor -> Invert>"
    assert chain.identity == opspec.fuse(ops.compositor.step(compat="none"), ops.invert).identity
    assert [spec.name for spec in chain.specs] == ["Compositor", "Invert"]
    assert chain.input_types("uint8", 4) == {"source": ("uint8", 4), "step1.overlay": ("uint8", 4)}
    assert chain.check_arguments(layout="CHW") is None
    (spec,) = ops.invert.specs
    assert opspec.Operator.of(spec).__doc__.startswith(spec.definition.summary)


def test_the_classes_that_the_stub_named_are_where_it_said():
    from opspec.runtime.latch import Latched
    from opspec.runtime.operators import Operator
    from opspec.runtime.steps import Step

    assert (Operator, type(ops.flip.step())) == (opspec.Operator, Step)
    assert issubclass(ops.Compositor, Latched)
