"""The `torch.library` custom op that a call becomes under `torch.compile`, `torch.export` and `make_fx`.

It takes the call's tensors and numbers, a literal that says where each of them goes, and the operator's specs. Last
among the results is an empty tensor whose shape says how they group: 0 for an array, or 1 + a list's length.
"""

import ast
from threading import Lock
from typing import Any

import numpy as np
import torch

from opspec.api import portable
from opspec.api.chain import OUTLINES, chain_of
from opspec.api.torch_shapes import fake_results

_SCHEMA = "(Tensor[] tensors, SymInt[] integers, float[] reals, str form, str specs) -> Tensor[]"
_registered: dict[str, Any] = {}
_lock = Lock()


def call(
    identity: str, inputs: tuple[str, ...], options: tuple[str, ...], images: tuple[Any, ...], arguments: dict[str, Any]
) -> Any:
    """What torch records in place of an operator's own call."""
    positional = [name for name in inputs if name not in arguments]
    _check_names(identity, len(images), tuple(arguments))
    named = dict(zip(positional, images)) | arguments  # noqa: B905 (torch cannot trace `strict`)
    chosen = tuple([(name, _word(named[name])) for name in options if name in named])
    types = tuple([(name, *_pixel_type(named[name], named.get("layout"))) for name in inputs])
    specs, keys, gives_tuple = _described(identity, types, chosen)
    # A saved program must load where no operator has been used, so it cannot name one.
    name = identity if torch.compiler.is_dynamo_compiling() and not torch.compiler.is_exporting() else "call"
    _register(name)
    *tensors, grouping = getattr(torch.ops.opspec, name)(*pack(named, options), specs)
    outputs = []
    for size in grouping.shape[1:]:
        count = size - 1 if size else 1
        outputs.append(tensors[:count] if size else tensors[0])
        tensors = tensors[count:]
    return dict(zip(keys, outputs)) if keys else tuple(outputs) if gives_tuple else outputs[0]  # noqa: B905


def copy_into(dst: Any, result: Any) -> Any:
    if isinstance(result, dict):
        for key, value in result.items():
            copy_into(dst[key], value)
    elif isinstance(result, list | tuple):
        for part, value in zip(dst, result, strict=True):
            copy_into(part, value)
    else:
        torch._check(dst.shape == result.shape and dst.dtype == result.dtype, lambda: "`dst` differs from the result")
        dst.copy_(result)
    return dst


def _word(value: Any) -> Any:
    if isinstance(value, bool | str) or value is None:
        return value
    if isinstance(value, int | float):
        return value.__index__() if isinstance(value, int) else float(value)
    return value.__name__ if isinstance(value, type) else str(value).removeprefix("torch.")


def _pixel_type(images: Any, layout: str | None) -> tuple[str, int]:
    image = images[0] if isinstance(images, list | tuple) else images
    axis = -3 if layout and layout.upper().endswith("CHW") else -1
    return str(image.dtype).removeprefix("torch."), 1 if image.ndim < 3 else image.shape[axis].__index__()


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _check_names(identity: str, images: int, names: tuple[str, ...]) -> bool:
    chain_of(OUTLINES[identity]).compiler.refuse_names([{}] * len(OUTLINES[identity]), images, dict.fromkeys(names))
    return True


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _described(identity: str, types: tuple[Any, ...], options: tuple[Any, ...]) -> tuple[str, tuple[str, ...], bool]:
    """Under tracing this runs at once, and is not traced."""
    text, program = portable.as_text(
        OUTLINES[identity], {name: (dtype, count) for name, dtype, count in types}, dict(options)
    )
    return text, program.keys or (), program.gives_tuple


def pack(arguments: dict[str, Any], options: tuple[str, ...] = ()) -> tuple[list[Any], list[Any], list[Any], str]:
    """The custom op's arguments, but for the specs."""
    tensors: list[Any] = []
    integers: list[Any] = []
    reals: list[Any] = []

    def form(value: Any) -> str:
        if isinstance(value, list | tuple | range):
            return "[" + "".join([form(item) + "," for item in value]) + "]"
        if isinstance(value, torch.Tensor | np.ndarray):
            tensors.append(torch.as_tensor(value))
            return f"(0,{len(tensors) - 1})"
        if isinstance(value, int | torch.SymInt) and not isinstance(value, bool):
            integers.append(value)
            return f"(1,{len(integers) - 1})"
        if isinstance(value, float | torch.SymFloat):
            reals.append(float(value))
            return f"(2,{len(reals) - 1})"
        return form(value.item()) if isinstance(value, np.generic) else repr(_word(value))

    entries = [
        f"'{name}':{repr(_word(value)) if name in options else form(value)}," for name, value in arguments.items()
    ]
    return tensors, integers, reals, "{" + "".join(entries) + "}"


def _unpack(form: str, *lists: list[Any]) -> dict[str, Any]:
    def filled(value: Any) -> Any:
        if isinstance(value, tuple):
            return lists[value[0]][value[1]]
        return list(map(filled, value)) if isinstance(value, list) else value

    return {name: filled(value) for name, value in ast.literal_eval(form).items()}


def _with_grouping(outputs: list[Any], like: Any) -> list[Any]:
    flat = [tensor for output in outputs for tensor in (output if isinstance(output, list) else [output])]
    return [*flat, like.new_empty([0, *(len(each) + 1 if isinstance(each, list) else 0 for each in outputs)])]


def _run(tensors: list[Any], integers: list[int], reals: list[float], form: str, specs: str) -> list[Any]:
    result = portable.from_text(specs)(**_unpack(form, [tensor.detach() for tensor in tensors], integers, reals))
    outputs = (
        list(result.values()) if isinstance(result, dict) else list(result) if isinstance(result, tuple) else [result]
    )
    return _with_grouping(outputs, tensors[0])


def _fake(tensors: list[Any], integers: list[Any], reals: list[float], form: str, specs: str) -> list[Any]:
    return _with_grouping(fake_results(portable.from_text(specs), _unpack(form, tensors, integers, reals)), tensors[0])


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _register(name: str) -> bool:
    with _lock:
        if name not in _registered:
            _registered[name] = torch.library.custom_op(f"opspec::{name}", _run, mutates_args=(), schema=_SCHEMA)
            _registered[name].register_fake(_fake)
    return True


_register("call")
