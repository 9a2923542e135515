"""What the schedules share whose threads walk down the image, and hold values from one row to the next."""

from dataclasses import replace

from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.c_types import C_TYPES, holding
from opspec.codegen.emit.writer import KernelWriter
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import NodeId, Op, Type
from opspec.ir.ranges import hull

_THREADS_TO_FILL_GPU = 200_000
_ROWS_AHEAD = 2


def strip_height(
    writer: KernelWriter, width: int, shortest: int, longest: int, threads: int = _THREADS_TO_FILL_GPU
) -> Expr:
    """As many rows as leave enough threads."""
    to_fill = (writer.height * writer.width).minimum(2**31) * writer.samples // (width * threads)
    return to_fill.minimum(writer.height).clamp(shortest, longest)


def held_type(graph: Builder, values: list[NodeId]) -> str:
    type = graph.nodes[values[0]].type
    return "u32" if type is Type.WORD else C_TYPES[holding(type, hull([graph.ranges[each] for each in values]))]


def stand_in(graph: Builder, index: NodeId, name: str) -> NodeId:
    """For a value that the thread has at hand under that name."""
    op = Op.HELD if graph.reads[index] else Op.VARIABLE
    return graph.node(op, graph.nodes[index].type, name=name, declared=graph.ranges[index]).id


def with_prefetch(writer: KernelWriter, row: Body) -> Body:
    """A thread that holds many registers has few others to hide its waits, so it asks early for a later row."""
    graph, memory = writer.graph, writer.memory
    starts: dict[str, NodeId] = {}
    for fetch in graph.find(row.operands, Op.FETCH):
        address = fetch.operands[0]
        if not graph.reads[address] and not graph.open_loops[address]:
            starts |= {node.name: address for node in graph.find([address], Op.ADDRESS)}
    later = (memory.advance(graph[start], _ROWS_AHEAD, memory.stride(name, "row")) for name, start in starts.items())
    return replace(row, effects=(*(Effect("prefetch({});", (each.id,)) for each in later), *row.effects))


def keep(row: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
    """The `Writes` that put a row's values in the array `kept`."""
    values = (value for pixel in pixels for value in pixel)
    return [Effect(f"kept[{place}] = {{}};", (value.id,)) for place, value in enumerate(values)]
