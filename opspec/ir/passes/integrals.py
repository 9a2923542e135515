"""An integral for many threads: running sums along the rows, and then along the rows of that table's transpose."""

from dataclasses import replace

from opspec.ir.expr import Expr
from opspec.ir.nodes import COLUMNS, ROWS, Node, NodeId, Op, Type
from opspec.ir.program import Kind, Program, Stage
from opspec.ir.ranges import hull, sums_of, table_dtype


def split_integrals(program: Program) -> None:
    graph = program.graph
    names = {name for stage in program.stages if stage.kind is Kind.INTEGRAL for name in stage.stores}

    def transposed(_: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.LOAD or node.name not in names:
            return None
        row, column = (graph[operand] for operand in node.operands)
        return graph.make(node.with_operands((_along(ROWS, column).id, _along(COLUMNS, row).id)))

    if names:
        stages = [stage.with_values(graph.rewrite(stage.values, transposed)) for stage in program.stages]
        program.stages = [part for stage in stages for part in _parts(program, stage)]


def _along(axis: int, position: Expr) -> Expr:
    if position.node.op is not Op.BORDER:
        return position
    inner, size = (position.builder[operand] for operand in position.node.operands)
    return position.builder.border(position.node.name, _along(axis, inner), size, axis)


def _parts(program: Program, stage: Stage) -> list[Stage]:
    if stage.kind is not Kind.INTEGRAL:
        return [stage]
    graph, (name,) = program.graph, stage.stores
    table, terms = program.buffers[name], hull([graph.ranges[value] for value in stage.values])
    held = sums_of(terms, graph.ranges[table.width].high)
    across = replace(table, name=f"<across{len(program.buffers)}>", dtype=table_dtype(Type.INT, held, 4), values=held)
    program.buffers[across.name] = across
    program.buffers[name] = replace(table, height=table.width, width=table.height)
    row = graph.border("replicate", program.x, graph[across.height], ROWS)
    column = graph.border("replicate", program.y, graph[across.width], COLUMNS)
    down = tuple(value.id for value in program.load(across, row, column))
    return [
        replace(stage, kind=Kind.SCAN, stores={across.name: stage.stores[name]}),
        replace(stage, kind=Kind.SCAN, height=table.width, width=table.height, stores={name: down}),
    ]
