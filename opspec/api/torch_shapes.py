"""The shapes of a call's results while torch records it, in terms of the symbolic sizes of its arguments."""

import operator as python
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from opspec.api.libraries import InMemory
from opspec.api.operators import Operator, Result
from opspec.dtypes import dtype_named
from opspec.ir.nodes import MAX_SIZE, NodeId, Op, Type
from opspec.ir.program import Program
from opspec.layouts import is_planar

_UNKNOWN_SIZE = 5040  # stands in for one that depends on data. Many numbers divide it
_ON_SIZES: dict[Op, Callable[..., Any]] = {
    Op.ADD: python.add,
    Op.SUB: python.sub,
    Op.MUL: python.mul,
    Op.NEG: python.neg,
    Op.FLOOR_DIV: python.floordiv,
    Op.MOD: python.mod,
    Op.SHIFT_LEFT: lambda value, bits: value * 2**bits,
    Op.SHIFT_RIGHT: lambda value, bits: value // 2**bits,
    # A call checks that its sizes are in range, and torch reasons better without these bounds.
    Op.MIN: lambda a, b: a if isinstance(b, int) and b == MAX_SIZE else torch.sym_min(a, b),
    Op.MAX: torch.sym_max,
}


def fake_results(operator: Operator, arguments: dict[str, Any]) -> list[Any]:
    """For each output, an empty tensor or a list of them. No kernel is compiled."""
    examples = {name: _example(value, name in operator.input_names) for name, value in arguments.items()}
    checked = operator.check(**examples | {"backend": "numpy"})
    first = arguments[operator.input_names[0]]
    like, outputs = first[0] if isinstance(first, list) else first, []
    for result in checked.results:
        dtype = getattr(torch, result.buffer.dtype)
        sizes = (_Sizes(checked.plan.program, arguments, sample) for sample in range(len(result.shapes)))
        tensors = [like.new_empty(each.shape(result), dtype=dtype) for each in sizes]
        outputs.append(tensors if result.is_list else tensors[0])
    return outputs


def _example(value: Any, is_image: bool) -> Any:
    """Looking at a size's example puts no condition on it."""
    if isinstance(value, list):
        return [_example(each, is_image) for each in value]
    if isinstance(value, torch.SymInt):
        return _UNKNOWN_SIZE if value.node.hint is None else int(value.node.hint)
    if not isinstance(value, torch.Tensor):
        return value
    dtype = dtype_named(str(value.dtype).removeprefix("torch.")).numpy
    array = np.broadcast_to(np.zeros((), dtype), _example(list(value.shape), False))
    return array if is_image else InMemory(array)  # a param's values are unknown until it runs


class _Sizes:
    def __init__(self, program: Program, arguments: dict[str, Any], sample: int) -> None:
        self.program, self.arguments, self.sample = program, arguments, sample
        self.is_planar = is_planar(str(arguments.get("layout") or "HWC").upper())

    def shape(self, result: Result) -> list[Any]:
        shape = dict(zip(result.axes, result.shapes[self.sample], strict=True))
        for axis, node in (("H", result.buffer.height), ("W", result.buffer.width)):
            shape[axis] = self._side(node, shape[axis])
        if "N" in shape:
            shape["N"] = next(iter(self._batches()), shape["N"])
        return list(shape.values())

    def _batches(self) -> list[Any]:
        program, found = self.program, []
        for name, slot in program.params.items():
            value = self.arguments.get(name)
            if isinstance(value, torch.Tensor) and value.ndim > len(slot.shape):
                found.append(value.shape[0])
        read = {load.name for stage in program.stages for load in program.loads(stage)}
        images = (value for name, value in self.arguments.items() if name in read - program.params.keys())
        return found + [each.shape[0] for each in images if isinstance(each, torch.Tensor) and each.ndim == 4]

    def _side(self, root: NodeId, example: int) -> Any:
        graph = self.program.graph
        leaves = [self._leaf(index) for index in graph.cone([root]) if graph.nodes[index].op in (Op.SYMBOL, Op.PARAM)]
        symbolic = [each for each in leaves if isinstance(each, torch.SymInt)]
        if not symbolic:
            return example
        values: dict[NodeId, Any] = {}
        for index in graph.cone([root]):
            node = graph.nodes[index]
            operands = [values[each] for each in node.operands]
            if node.op in (Op.CONST, Op.SYMBOL, Op.PARAM):
                values[index] = self._leaf(index) if node.type is Type.INT else None
            else:
                is_known = node.op in _ON_SIZES and all(each is not None for each in operands)
                values[index] = _ON_SIZES[node.op](*operands) if is_known else None
        if values[root] is not None:
            return values[root]
        if torch.compiler.is_exporting():
            return torch.library.get_ctx().new_dynamic_size(min=1)
        for each in symbolic:
            int(each)  # so that another size is traced again
        return example

    def _leaf(self, index: NodeId) -> Any:
        program, node = self.program, self.program.graph.nodes[index]
        if node.op is Op.CONST:
            return node.number
        if node.op is Op.PARAM:
            slot = program.params[node.name]
            value = self.arguments.get(node.name, slot.default)
            return value if isinstance(value, int | torch.SymInt) else None
        owner, _, attribute = node.name.rpartition(":")
        while owner in program.takes:
            owner = program.takes[owner].source
        image = self.arguments.get(owner)
        if image is None or attribute not in ("height", "width"):
            return None
        image = image[self.sample] if isinstance(image, list) else image
        comes_last = image.ndim == 2 or (self.is_planar and program.buffers[owner].follows_layout)
        return image.shape[(-2 if comes_last else -3) + (attribute == "width")]
