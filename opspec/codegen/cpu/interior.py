"""Away from a row's ends, clamps of its columns change nothing. Without them a run's loads follow a pattern."""

from dataclasses import replace

from opspec.codegen.analysis.access import Pixel, sweep_of
from opspec.codegen.cpu.spans import Span, columns_where, intersection, is_steady
from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import COLUMNS, INT32, Node, NodeId, Op, Type

_WIDEST_MARGIN = 64  # its columns are computed a pixel at a time
_MOST_TURNS = 4096  # that the prologue takes to find a loop's reach


def interior_of(pixel: Pixel) -> tuple[Pixel, Span | None]:
    """The case that the middle of a row is, and its columns."""
    graph, conditions = pixel.graph, {}
    borders = graph.find(pixel.values, Op.BORDER)
    widths = {border.operands[1] for border in borders if border.number == COLUMNS}
    in_columns = set(graph.cone(load.operands[1] for load in pixel.loads()))

    def rule(index: NodeId, node: Node) -> NodeId | None:
        operands = [graph[operand] for operand in node.operands]
        if node.op in (Op.BORDER, Op.INSIDE) and node.number == COLUMNS:
            found = _unswept(pixel, node.op, *operands)
        elif index in in_columns and node.type is Type.INT and not graph.reads[index]:
            found = _unclamped(pixel, node.op, operands, widths)
        else:
            return None
        if not found:
            return None
        plain, tests = found
        spans = {test.id: columns_where(pixel, test) for test in tests if graph.constant(test.id) != 1}
        if None in spans.values():
            return None
        conditions.update(spans)
        return plain.id

    try:
        values = graph.rewrite(pixel.values, rule)
    except IntegerOverflow:  # only a clamp kept some product small
        return pixel, None
    interior = replace(pixel, values=values, conditions=(*pixel.conditions, *conditions))
    return interior, intersection(list(conditions.values()))


def _unclamped(pixel: Pixel, op: Op, operands: list[Expr], widths: set[NodeId]) -> tuple[Expr, list[Expr]] | None:
    """A position that is kept some columns from an end of the row, or mirrored at its start."""
    graph = pixel.graph
    if op not in (Op.ABS, Op.MIN, Op.MAX):
        return None
    position, *limits = sorted(operands, key=lambda operand: graph.is_uniform(operand.id))
    if not is_steady(pixel, position) or not all(graph.is_uniform(limit.id) for limit in limits):
        return None
    if op is Op.MIN:
        base, offset = graph.split_offset(limits[0].id)
        is_near_end = base in widths and offset >= -_WIDEST_MARGIN
        return (position, [position <= limits[0]]) if is_near_end else None
    floor = limits[0] if limits else graph.convert(0)
    is_near_start = floor.range.high - position.range.low <= _WIDEST_MARGIN
    return (position, [position >= floor]) if is_near_start else None


def _unswept(pixel: Pixel, op: Op, position: Expr, size: Expr) -> tuple[Expr, list[Expr]] | None:
    """A border inside a loop whose reach only a call decides. The prologue runs the loop to find that."""
    graph, x = pixel.graph, pixel.graph[pixel.x]
    if not graph.open_loops[position.id] or sweep_of(pixel, position.id) or not position.range.within(-(2**39), 2**39):
        return None
    step, following = (graph[graph.substitute([position.id], {x.id: at.id})[0]] for at in (graph.convert(0), x + 1))
    if graph.varies[step.id] or following != position + 1 or not graph.is_uniform(size.id):
        return None
    lowest, highest = (_over_all_turns(fold, step).clamp(*INT32) for fold in (Op.FOLD_MIN, Op.FOLD_MAX))
    return position if op is Op.BORDER else graph.convert(True), [x + lowest >= 0, x + highest < size]


def _over_all_turns(fold: Op, step: Expr) -> Expr:
    """The kernel may never enter the loop, so one of too many turns is not run, and counts as reaching too far."""
    graph, too_far = step.builder, INT32[0] if fold is Op.FOLD_MIN else INT32[1]
    most = int(_MOST_TURNS ** (1 / max(len(graph.open_loops[step.id]), 1)))
    while counters := graph.open_loops[step.id]:
        counter = graph[max(counters)]
        begin, end = (graph[bound] for bound in counter.node.operands)
        limited = graph.node(Op.INDEX, Type.INT, begin, end.minimum(begin + most), number=counter.node.number)
        (term,) = graph.substitute([step.id], {counter.id: limited.id})
        step = (end > begin + most).select(too_far, graph.node(fold, Type.INT, limited, graph.convert(0), graph[term]))
    return step
