"""`a * x + b * y + c`, as in a warp, has no useful range while the params are unknown. The prologue can bound it."""

from dataclasses import replace

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Range, Type

_BOUNDS = {
    Type.INT: (Intrinsic.ASSUMED, 2**31 - 2**20),
    Type.F32: (Intrinsic.ASSUMED_F32, 2**22 - 2**10),  # which `conversions` can round by adding
    Type.F64: (Intrinsic.ASSUMED_F64, 2**30),
}
_FOR_ROUNDING = 0.99
_LINEAR = (Op.ADD, Op.SUB, Op.NEG, Op.CAST, Op.MUL, Op.FMA)


def with_bounded_planes(pixel: Pixel, height: Expr, width: Expr) -> Pixel:
    """Under a guard, integers then fit 32 bits, and floats are finite and need no clamp."""
    graph = pixel.graph
    planes = [each for each in _planes_in_positions(pixel) if _is_unbounded(graph[each])]
    if not planes:
        return pixel
    most = {pixel.y: graph.convert(height, Type.F64), pixel.x: graph.convert(width, Type.F64)}
    tests = [_largest(graph[each], most) <= _BOUNDS[graph[each].type][1] * _FOR_ROUNDING for each in planes]

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if index not in planes:
            return None
        assumed, limit = _BOUNDS[node.type]
        return assumed.call(graph, graph[graph.make(node)], values=Range(-limit, limit)).id

    conditions = (*pixel.conditions, graph.all(tests).id)
    return replace(pixel, values=graph.rewrite(pixel.values, rule), conditions=conditions)


def _planes_in_positions(pixel: Pixel) -> list[NodeId]:
    """Any other, such as a hash of `x` and `y`, may well be meant to be large."""
    graph = pixel.graph
    order = graph.cone(each for load in pixel.loads() for each in load.operands if not graph.reads[each])
    axes: dict[NodeId, set[NodeId]] = {pixel.y: {pixel.y}, pixel.x: {pixel.x}}
    for index in order:
        node = graph.nodes[index]
        moving = [each for each in node.operands if not graph.is_uniform(each)]
        is_square = node.op in (Op.MUL, Op.FMA) and not any(map(graph.is_uniform, node.operands[:2]))
        if moving and node.op in _LINEAR and node.type in _BOUNDS and not is_square and axes.keys() >= set(moving):
            axes[index] = set().union(*map(axes.__getitem__, moving))
    used = {each for index in order if index not in axes for each in graph.nodes[index].operands}
    return [each for each in sorted(used) if len(axes.get(each, ())) == 2 and graph.find([each], Op.PARAM)]


def _is_unbounded(plane: Expr) -> bool:
    limit = _BOUNDS[plane.type][1]
    return plane.range.nan or not plane.range.within(-2 * limit, 2 * limit)


def _largest(value: Expr, known: dict[NodeId, Expr]) -> Expr:
    """A bound on its magnitude, but for rounding. Floats keep their type, so that it overflows where they do."""
    graph, node = value.builder, value.node
    type = node.type if node.type.is_float else Type.F64
    if value.id not in known and graph.is_uniform(value.id):
        known[value.id] = graph.arithmetic(Op.ABS, graph.convert(value, type))
    elif value.id not in known:
        first, *others = (graph.convert(_largest(graph[operand], known), type) for operand in node.operands)
        if node.op in (Op.MUL, Op.FMA):
            first *= others.pop(0)
        known[value.id] = sum(others, start=first)
    return known[value.id]
