"""What follows from the column alone, such as its weights, is computed once by a thread that walks down the image."""

from collections.abc import Iterator

from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.gpu.held_values import held_type, stand_in
from opspec.ir.expr import Builder
from opspec.ir.nodes import NodeId, Op, Type


def write_preparation(writer: KernelWriter, body: Body, row: NodeId) -> Body:
    """Write the struct `Columns` and the function `prepare` that fills it. Return the rest of the body."""
    graph, order = writer.graph, writer.graph.cone(body.roots)
    per_row = {row}
    for index in order:
        if graph.nodes[index].type > Type.WORD or per_row.intersection(graph.nodes[index].operands):
            per_row.add(index)
    tests = [list(_conjuncts(graph, guard)) for guard in body.guards]
    early, late = (
        _guards(graph, [[t for t in each if (t in per_row) == side] for each in tests]) for side in (False, True)
    )
    rest = Body(body.effects, late)
    is_repeated = {index: index in per_row or bool(graph.open_loops[index]) for index in order}
    settled = {index for index in order if not is_repeated[index]}
    used = (each for index in graph.cone(rest.roots, settled) for each in graph.nodes[index].operands)
    hoisted = [each for each in dict.fromkeys(used) if each in settled and graph.varies[each]]
    members = "".join(f"    {held_type(graph, [index])} v{place};\n" for place, index in enumerate(hoisted))
    writer.add_text(f"struct Columns {{\n{members}}};")
    effects = tuple(Effect(f"columns.v{place} = {{}};", (index,)) for place, index in enumerate(hoisted))
    comment = "What all rows share. Declines where a guard fails."
    writer.add_body("prepare", "Columns& columns, i32 x", Body(effects, early), comment, can_decline=True)
    known = {index: stand_in(graph, index, f"columns.v{place}") for place, index in enumerate(hoisted)}
    return Body(rest.effects, tuple(graph.substitute(late, known))).with_operands(
        graph.substitute(rest.operands, known)
    )


def _conjuncts(graph: Builder, test: NodeId) -> Iterator[NodeId]:
    if graph.nodes[test].op is Op.AND and graph.varies[test]:
        for operand in graph.nodes[test].operands:
            yield from _conjuncts(graph, operand)
    else:
        yield test


def _guards(graph: Builder, groups: list[list[NodeId]]) -> tuple[NodeId, ...]:
    return tuple(graph.all(map(graph.__getitem__, tests)).id for tests in groups if tests)
