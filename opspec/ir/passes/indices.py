"""One spelling for arithmetic on positions: shifts and masks become the `*`, `//` and `%` that schedules look for."""

from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Type
from opspec.ir.program import Program

_BIT_OPERATIONS = (Op.AND, Op.OR, Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
_MOST_BITS = 8


def normalise_indices(program: Program) -> None:
    graph = program.graph
    for place, stage in enumerate(program.stages):
        indices = graph.cone(operand for load in program.loads(stage) for operand in load.operands)
        masked = {index for index in indices if _is_on_positions(graph, index)}
        if not masked:
            continue

        def rule(index: NodeId, node: Node, masked: set[NodeId] = masked) -> NodeId | None:
            found = _as_arithmetic(graph, node) if index in masked else None
            return found.id if found else None

        program.stages[place] = stage.with_values(graph.rewrite(stage.values, rule))


def _is_on_positions(graph: Builder, index: NodeId) -> bool:
    node = graph.nodes[index]
    return node.op in _BIT_OPERATIONS and graph.varies[index] and not graph.reads[index] and node.type is Type.INT


def _as_arithmetic(graph: Builder, node: Node) -> Expr | None:
    value, constant = graph[node.operands[0]], graph.constant(node.operands[1])
    if constant is None:
        return None
    for bits in range(1, _MOST_BITS + 1):
        size = 1 << bits
        if (node.op, constant) == (Op.SHIFT_LEFT, bits):
            return value * size
        if (node.op, constant) == (Op.SHIFT_RIGHT, bits):
            return value // size
        if (node.op, constant) == (Op.AND, size - 1):
            return value % size
        if (node.op, constant) == (Op.AND, -size):
            return value // size * size
        if (node.op, constant) == (Op.OR, size - 1):
            return value // size * size + (size - 1)
    return None
