"""Which rows of a window each value of a stage comes from."""

from typing import NamedTuple

from opspec.ir.nodes import FOLDS, NodeId, Op, Type
from opspec.ir.program import Program


class Row(NamedTuple):
    """The row `base + offset`, where `base` is `y`, or `y` plus a loop's counter or a param."""

    base: NodeId
    offset: int


MANY = Row(-1, 0)


def rows_of(program: Program, order: list[NodeId]) -> dict[NodeId, Row]:
    """For each node that depends on `y`: the one row through which it does, or MANY."""
    graph, y = program.graph, program.y.id
    rows = {y: Row(y, 0)}
    for index in order:
        node = graph.nodes[index]
        found = {rows[operand] for operand in node.operands if operand in rows}
        if not found:
            continue
        base, offset = graph.split_offset(index)
        if offset and rows[base] == Row(base, 0):
            rows[index] = Row(base, offset)
        elif node.op is Op.ADD and node.type is Type.INT and y in node.operands and _is_a_step(program, index):
            rows[index] = Row(index, 0)
        elif len(found) > 1 or (row := found.pop()) == MANY:
            rows[index] = MANY
        else:
            closes_its_loop = node.op in FOLDS and node.operands[0] in graph.open_loops[row.base]
            rows[index] = MANY if closes_its_loop else row
    return rows


def _is_a_step(program: Program, index: NodeId) -> bool:
    return sum(program.graph.varies[operand] for operand in program.graph.nodes[index].operands) == 1
