"""A table that a pass makes for a stage."""

from collections.abc import Sequence

from opspec.errors import Code
from opspec.ir.nodes import MAX_SIZE, NodeId
from opspec.ir.program import Buffer, Check, Kind, Program, Role, Stage
from opspec.ir.ranges import hull, table_dtype

MOST_CHANNELS = 16


def can_be_stored(program: Program, values: Sequence[NodeId]) -> bool:
    return 0 < len(values) <= MOST_CHANNELS and len({program.graph.nodes[value].type for value in values}) == 1


def stored_dtype(program: Program, values: Sequence[NodeId]) -> str:
    graph = program.graph
    return table_dtype(graph.nodes[values[0]].type, hull([graph.ranges[value] for value in values]))


def stored(
    program: Program, stage: Stage, values: Sequence[NodeId], axis: int, extra: int, purpose: str
) -> tuple[Buffer, Stage]:
    """A table over the stage's own rectangle, but longer along one axis."""
    graph, sides = program.graph, [stage.height, stage.width]
    longer = graph[sides[axis]] + extra
    if longer.range.high > MAX_SIZE:
        message = f"a side must be at most {MAX_SIZE - extra:,} for so wide a window"
        program.checks.append(Check((longer <= MAX_SIZE).id, Code.BAD_SIZE, message, essential=True))
    sides[axis] = longer.minimum(MAX_SIZE).id
    return new_table(program, stage, values, sides[0], sides[1], purpose)


def new_table(
    program: Program, reader: Stage, values: Sequence[NodeId], height: NodeId, width: NodeId, purpose: str
) -> tuple[Buffer, Stage]:
    """The table, with a channel for each value, and the stage that fills it."""
    graph = program.graph
    held, name = hull([graph.ranges[value] for value in values]), f"<{purpose}{len(program.buffers)}>"
    dtype = stored_dtype(program, values)
    table = program.buffers[name] = Buffer(name, Role.WORKSPACE, dtype, len(values), height, width, held)
    return table, Stage(Kind.MAP, height, width, {name: tuple(values)}, when=reader.when)
