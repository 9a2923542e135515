"""How a stage reads a table of which each pixel needs only some neighbouring rows of its own column."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, NodeId, Op
from opspec.ir.program import MOST_ROWS, Program, Stage
from opspec.ir.trees import trees_of

_EXTREMES = Op.MIN, Op.MAX


@dataclass(frozen=True)
class ColumnWindow:
    """The pixel in row `y` reads from row `y + first` down, and `extra` rows more, all under one `border` rule.

    If all it wants of them is each channel's minimum, or each one's maximum, that is its `extreme`.
    """

    first: Expr
    extra: Expr
    border: str
    extreme: Op | None


def column_window(program: Program, reader: Stage, name: str) -> ColumnWindow | None:
    graph, table = program.graph, program.buffers[name]
    loads = [load for load in program.loads(reader) if load.name == name]
    rows = [graph.nodes[row] for row in dict.fromkeys(load.operands[0] for load in loads)]
    if table.width != reader.width or not all(_is_own_column(program, reader, load.operands[1]) for load in loads):
        return None
    if {(row.op, row.name, row.operands[1:]) for row in rows} != {(Op.BORDER, rows[0].name, (table.height,))}:
        return None
    spans = [span for row in rows if (span := _span(program, row.operands[0]))]
    if len(spans) < len(rows):
        return None
    first = reduce(Expr.minimum, (top for top, _ in spans))
    last = reduce(Expr.maximum, (bottom for _, bottom in spans))
    if not (first.range.within(-MOST_ROWS, MOST_ROWS) and last.range.within(-MOST_ROWS, MOST_ROWS)):
        return None
    return ColumnWindow(first, (last - first).maximum(0), rows[0].name, _extreme(program, reader, name, last - first))


def _is_own_column(program: Program, reader: Stage, column: NodeId) -> bool:
    node, x = program.graph.nodes[column], program.x.id
    return column == x or (node.op is Op.BORDER and node.operands == (x, reader.width))


def _span(program: Program, position: NodeId) -> tuple[Expr, Expr] | None:
    """How far below `y` the position lies, at least and at most."""
    graph, y = program.graph, program.y.id
    base, offset = graph.split_offset(position)
    if base == y:
        return graph.convert(offset), graph.convert(offset)
    node = graph.nodes[base]
    if node.op is not Op.ADD or node.operands.count(y) != 1:
        return None
    (step,) = (graph[each] for each in node.operands if each != y)
    if step.node.op is not Op.INDEX or not all(map(graph.is_uniform, step.node.operands)):
        return None
    begin, end = map(graph.__getitem__, step.node.operands)
    return begin + offset, end + (offset - 1)


def _extreme(program: Program, reader: Stage, name: str, extra: Expr) -> Op | None:
    graph = program.graph
    cone = graph.cone(reader.values)
    loads = {index for index in cone if graph.nodes[index].op is Op.LOAD and graph.nodes[index].name == name}
    users = [graph.nodes[index] for index in cone if not loads.isdisjoint(graph.nodes[index].operands)]
    ops = {user.op for user in users}
    if len(ops) != 1 or not loads.isdisjoint(reader.values):
        return None
    (op,) = ops
    if FOLDS.get(op) in _EXTREMES:
        rows = {graph.nodes[index].operands[0] for index in loads}
        are_in_own_loop = all(user.operands[0] in graph.open_loops[row] for user in users for row in rows)
        return FOLDS[op] if len(rows) == 1 and are_in_own_loop and extra.range.low >= 0 else None
    if op not in _EXTREMES or any(graph.open_loops[index] for index in loads):
        return None
    for terms in trees_of(graph, reader.values).values():
        rows_by_channel = defaultdict[int, set[NodeId]](set)
        for load in map(graph.nodes.__getitem__, loads.intersection(terms)):
            rows_by_channel[load.number].add(load.operands[0])
        if any(len(each) - 1 != graph.constant(extra.id) for each in rows_by_channel.values()):
            return None
    return op
