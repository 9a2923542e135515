"""What the schedules share whose threads walk down the image, and hold values from one row to the next."""

from opspec.codegen.body import Effect
from opspec.codegen.emit.record import C_TYPES, holding
from opspec.codegen.emit.writer import KernelWriter
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import NodeId, Op
from opspec.ir.ranges import hull

_THREADS_TO_FILL_GPU = 200_000


def strip_height(writer: KernelWriter, width: int, shortest: int, longest: int) -> Expr:
    """As many rows as leave enough threads."""
    to_fill = (writer.height * writer.width).minimum(2**31) * writer.samples // (width * _THREADS_TO_FILL_GPU)
    return to_fill.minimum(writer.height).clamp(shortest, longest)


def held_type(graph: Builder, values: list[NodeId]) -> str:
    return C_TYPES[holding(graph.nodes[values[0]].type, hull([graph.ranges[each] for each in values]))]


def stand_in(graph: Builder, index: NodeId, name: str) -> NodeId:
    """For a value that the thread has at hand under that name."""
    return graph.node(Op.VARIABLE, graph.nodes[index].type, name=name, declared=graph.ranges[index]).id


def keep(row: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
    """The `Writes` that put a row's values in the array `kept`."""
    values = (value for pixel in pixels for value in pixel)
    return [Effect(f"kept[{place}] = {{}};", (value.id,)) for place, value in enumerate(values)]
