"""What follows from the column alone, such as its weights, is computed once by a thread that walks down the image."""

from opspec.codegen.analysis.cases import conjuncts
from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.gpu.held_values import held_type, stand_in
from opspec.ir.expr import Builder
from opspec.ir.nodes import NodeId, Op, Type


def write_preparation(writer: KernelWriter, body: Body, row: NodeId, column: NodeId) -> Body:
    """Write the struct `Columns` and the function `prepare` that fills it. Return the rest of the body."""
    graph = writer.graph
    tests = [conjuncts(graph, guard) for guard in body.guards]
    settled = _same_for_all_rows(graph, body, row)
    if not all(test in settled or _only_bounds_row(graph, test, column) for each in tests for test in each):
        settled = set()  # a column's values may rely on a guard that waits for the row
    early = _guards(graph, [[test for test in each if test in settled] for each in tests])
    rest = Body(body.effects, _guards(graph, [[test for test in each if test not in settled] for each in tests]))

    used = (each for index in graph.cone(rest.roots, settled) for each in graph.nodes[index].operands)
    hoisted = [each for each in dict.fromkeys(used) if each in settled and graph.varies[each]]
    members = "".join(f"    {held_type(graph, [index])} v{place};\n" for place, index in enumerate(hoisted))
    writer.add_text(f"struct Columns {{\n{members}}};")
    effects = tuple(Effect(f"columns.v{place} = {{}};", (index,)) for place, index in enumerate(hoisted))
    comment = "What all rows share. Declines where a guard fails."
    writer.add_body("prepare", "Columns& columns, i32 x", Body(effects, early), comment, can_decline=True)

    known = {index: stand_in(graph, index, f"columns.v{place}") for place, index in enumerate(hoisted)}
    late = tuple(graph.substitute(rest.guards, known))
    return Body(rest.effects, late).with_operands(graph.substitute(rest.operands, known))


def _same_for_all_rows(graph: Builder, body: Body, row: NodeId) -> set[NodeId]:
    order, per_row = graph.cone(body.roots), {row}
    for index in order:
        if graph.nodes[index].type > Type.WORD or per_row.intersection(graph.nodes[index].operands):
            per_row.add(index)
    return {index for index in order if index not in per_row and not graph.open_loops[index]}


def _only_bounds_row(graph: Builder, test: NodeId, column: NodeId) -> bool:
    return graph.nodes[test].op in (Op.LESS, Op.LESS_EQUAL) and column not in graph.cone([test])


def _guards(graph: Builder, groups: list[list[NodeId]]) -> tuple[NodeId, ...]:
    return tuple(graph.all(map(graph.__getitem__, tests)).id for tests in groups if tests)
