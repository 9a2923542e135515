"""Operators as `torch.library` custom ops, which is what a call becomes under `torch.compile`.

Every op has one schema: the call's tensors, its numbers, and a literal that says where each of them goes. After the
results comes an empty tensor whose shape says how they group: for each output, 0 for an array or 1 + a list's length.
"""

import ast
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np
import torch

from opspec.api.chain import OUTLINES
from opspec.api.libraries import InMemory
from opspec.api.operators import Operator
from opspec.api.steps import Part
from opspec.dtypes import dtype_named

_SCHEMA = "(Tensor[] tensors, Scalar[] numbers, str form) -> Tensor[]"
_registered: dict[str, Any] = {}
_lock = Lock()


def call(identity: str, images: tuple[Any, ...], arguments: dict[str, Any]) -> Any:
    """What `torch.compile` traces in place of an operator's own call."""
    register(identity)
    *tensors, grouping = getattr(torch.ops.opspec, identity)(*pack(images, arguments))
    outputs = []
    for size in grouping.shape[1:]:
        count = size - 1 if size else 1
        outputs.append(tensors[:count] if size else tensors[0])
        tensors = tensors[count:]
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


def copy_into(dst: Any, result: Any) -> Any:
    if isinstance(result, list | tuple):
        for part, value in zip(dst, result, strict=True):
            copy_into(part, value)
    else:
        torch._check(dst.shape == result.shape and dst.dtype == result.dtype, lambda: "`dst` differs from the result")
        dst.copy_(result)
    return dst


def pack(images: tuple[Any, ...], arguments: dict[str, Any]) -> tuple[list[Any], list[Any], str]:
    """The custom op's arguments for a call."""
    tensors: list[Any] = []
    numbers: list[Any] = []

    def form(value: Any) -> str:
        if isinstance(value, list | tuple | range):
            return "[" + "".join([form(item) + "," for item in value]) + "]"
        if isinstance(value, torch.Tensor | np.ndarray):
            tensors.append(torch.as_tensor(value))
            return f"('tensor',{len(tensors) - 1})"
        if isinstance(value, int | float):
            numbers.append(value)
            return f"('number',{len(numbers) - 1})"
        word = value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")
        return "None" if value is None else repr(word)

    named = "".join([f"'{name}':{form(value)}," for name, value in arguments.items()])
    return tensors, numbers, "[" + form(images) + ",{" + named + "}]"


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def register(identity: str) -> bool:
    """Make `torch.ops.opspec.<identity>`. Under tracing this runs at once, and is not traced."""
    with _lock:
        if identity not in _registered:
            unbound = Operator(tuple(Part(spec, tapped=tapped) for spec, tapped in OUTLINES[identity]))
            run, fake = _implementations(unbound)
            _registered[identity] = torch.library.custom_op(f"opspec::{identity}", run, mutates_args=(), schema=_SCHEMA)
            _registered[identity].register_fake(fake)
    return True


def _implementations(operator: Operator) -> tuple[Callable[..., list[Any]], Callable[..., list[Any]]]:
    def run(tensors: list[Any], numbers: list[Any], form: str) -> list[Any]:
        images, arguments = _unpack(form, [tensor.detach() for tensor in tensors], numbers)
        result = operator(*images, **arguments)
        outputs = result if isinstance(result, tuple) else (result,)
        flat = [tensor for output in outputs for tensor in (output if isinstance(output, list) else [output])]
        return [*flat, tensors[0].new_empty([0, *(len(each) + 1 if isinstance(each, list) else 0 for each in outputs)])]

    def fake(tensors: list[Any], numbers: list[Any], form: str) -> list[Any]:
        """Sizes and numbers are made concrete here, so a new one traces again; no kernel is compiled for it."""
        known = [
            int(n) if isinstance(n, torch.SymInt) else float(n) if isinstance(n, torch.SymFloat) else n for n in numbers
        ]
        images, arguments = _unpack(form, list(map(_stand_in, tensors)), known)
        for name, value in arguments.items():
            if isinstance(value, np.ndarray) and name not in operator.input_names:
                arguments[name] = InMemory(value)  # its values are unknown until it runs
        results = operator.check(*images, **arguments | {"backend": "numpy"}).results
        flat = [
            tensors[0].new_empty(shape, dtype=getattr(torch, each.buffer.dtype))
            for each in results
            for shape in each.shapes
        ]
        return [*flat, tensors[0].new_empty([0, *((len(each.shapes) + 1) * each.is_list for each in results)])]

    return run, fake


def _stand_in(tensor: Any) -> Any:
    dtype = dtype_named(str(tensor.dtype).removeprefix("torch.")).numpy
    return np.broadcast_to(np.zeros((), dtype), [int(size) for size in tensor.shape])


def _unpack(form: str, tensors: list[Any], numbers: list[Any]) -> tuple[list[Any], dict[str, Any]]:
    def filled(value: Any) -> Any:
        if isinstance(value, tuple):
            return (tensors if value[0] == "tensor" else numbers)[value[1]]
        return list(map(filled, value)) if isinstance(value, list) else value

    images, arguments = ast.literal_eval(form)
    return filled(images), {name: filled(value) for name, value in arguments.items()}
