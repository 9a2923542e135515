"""A loop as scalar code, in the narrowest types that the ranges allow, for the C++ compiler to vectorise."""

from dataclasses import replace

from opspec.codegen.body import Body
from opspec.codegen.cpu.loop import Loop
from opspec.codegen.emit.c_types import holding
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import Target
from opspec.codegen.lower.cheaper_instructions import reduce_strength
from opspec.codegen.lower.loads import lower_loads
from opspec.codegen.lower.stores import store_row
from opspec.codegen.memory import Memory
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import INT32, Node, NodeId, Op, Type

_NARROW_DTYPES = ("uint8", "int8", "uint16", "int16")
_NARROW_SHARE, _NARROW_SHARE_OF_A_WINDOW = 0.6, 0.2


def plain_body(loop: Loop) -> Body:
    values = lower_scalars(loop.memory, _with_narrow_arguments(loop))
    stores = replace(loop, values=values).stores()
    effects = (effect for name, row, pixel in stores for effect in store_row(loop.memory, name, row, loop.x, [pixel]))
    return Body(tuple(effects), loop=loop.x.id)


def lower_scalars(memory: Memory, roots: list[NodeId]) -> list[NodeId]:
    """Take loads and arithmetic down to machine operations."""
    graph = memory.graph

    def as_difference(index: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.ADD or not graph.reads[index] or _dtype(graph[index]) not in _NARROW_DTYPES:
            return None
        negation, constant = (graph[operand] for operand in node.operands)
        if negation.node.op is not Op.NEG or constant.node.op is not Op.CONST or not negation.range.within(-65535, 0):
            return None
        return Intrinsic.DIFFERENCE.call(graph, constant, -negation, values=graph.ranges[index]).id

    return graph.rewrite(reduce_strength(graph, lower_loads(memory, roots, set()), Target.CPU), as_difference)


def with_arguments_clamped(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    """Where a choice between an argument and a pixel is clamped, clamp the argument alone, to keep it narrow."""

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op not in (Op.MIN, Op.MAX) or node.type is not Type.INT:
            return None
        choice, limit = node.operands
        if graph.nodes[choice].op is not Op.SELECT or graph.constant(limit) is None:
            return None
        condition, *sides = graph.nodes[choice].operands
        clamped = [graph.make(node.with_operands((side, limit))) for side in sides]
        is_free = all(new == old or graph.is_uniform(old) for new, old in zip(clamped, sides, strict=True))
        return graph[condition].select(*(graph[side] for side in clamped)).id if is_free else None

    return graph.rewrite(roots, rule)


def suits_compiler(loop: Loop) -> bool:
    """Whether the loop needs no shuffles and is mostly in 8 or 16 bits, of which a vector holds more than eight."""
    graph, memory = loop.graph, loop.memory
    names = {*loop.outputs, *(load.name for load in loop.loads)}
    if not all(memory.is_packed(name) and memory.pixel_bytes(name) == memory.dtype(name).size for name in names):
        return False
    if not all(loop.advances(load) or loop.advances(load, -1) for load in loop.loads):
        return False
    if loop.folds or any(graph.nodes[index].op in (Op.PARAM, Op.PICK) for index in loop.work):
        return False
    positions = set(graph.cone(load.operands[1] for load in loop.loads))
    computed = [graph[index] for index in loop.work if index not in positions and graph.nodes[index].op is not Op.LOAD]
    narrow = [value for value in computed if value.type is Type.BOOL or _dtype(value) in _NARROW_DTYPES]
    is_window = len({load.operands for load in loop.loads}) > 2 * len(loop.values)  # its taps would each be shuffled
    is_whole = all(value.type is Type.INT and value.range.within(*INT32) for value in computed)
    return len(narrow) >= (_NARROW_SHARE_OF_A_WINDOW if is_window and is_whole else _NARROW_SHARE) * len(computed)


def _dtype(value: Expr) -> str:
    return holding(value.type, value.range, compact=True)


def _with_narrow_arguments(loop: Loop) -> list[NodeId]:
    """The record holds integers in 32 bits, and one that is used as it is widens all the work that it meets."""
    graph = loop.graph

    def is_argument(value: Expr) -> bool:
        return value.type is Type.INT and graph.is_uniform(value.id) and value.node.op is not Op.CONST

    def rule(index: NodeId, node: Node) -> NodeId | None:
        operands = [graph[operand] for operand in node.operands]
        if not loop.moves(index) or node.op in (Op.LOAD, Op.BORDER, Op.INSIDE, Op.PICK, Op.FLOOR_DIV, Op.INDEX):
            return None
        if node.op in (Op.LESS, Op.LESS_EQUAL) and any(map(is_argument, operands)):
            return _narrow_comparison(node.op, *operands)
        if node.op is Op.SELECT and not loop.moves(node.operands[0]) and _dtype(graph[index]) in ("uint8", "uint16"):
            return _masked(*operands).id
        narrowed = (_narrowed(operand) if is_argument(operand) else operand for operand in operands)
        return graph.make(node.with_operands(tuple(operand.id for operand in narrowed)))

    return graph.rewrite(loop.values, rule)


def _narrowed(value: Expr) -> Expr:
    if _dtype(value) not in _NARROW_DTYPES or value.node.op is Op.CONST:
        return value
    return Intrinsic[f"NARROWED_{_dtype(value).upper()}"].call(value.builder, value, values=value.range)


def _masked(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    """A choice that holds for the whole run. As a `?:` it would become a branch, which stops the vectoriser."""
    ones = 255 if max(if_true.range.high, if_false.range.high) <= 255 else 65535
    return (if_true & _narrowed(condition.select(ones, 0))) | (if_false & _narrowed(condition.select(0, ones)))


def _narrow_comparison(op: Op, a: Expr, b: Expr) -> NodeId | None:
    """The same test with a bound in the value's own range. Where no value passes, all are pushed to one end."""
    is_floor = a.builder.is_uniform(a.id)
    bound, value = (a, b) if is_floor else (b, a)
    if _dtype(value) not in _NARROW_DTYPES or not bound.range.within(*INT32):
        return None
    lowest, highest = int(value.range.low), int(value.range.high)
    strictness = int(op is Op.LESS)
    if is_floor:
        least = bound + strictness
        pushed = value.minimum(_narrowed((least > highest).select(lowest, highest)))
        return (pushed >= _narrowed(least.clamp(lowest, highest))).id
    most = bound - strictness
    pushed = value.maximum(_narrowed((most < lowest).select(highest, lowest)))
    return (pushed <= _narrowed(most.clamp(lowest, highest))).id
