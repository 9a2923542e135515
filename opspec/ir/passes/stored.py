"""A table that a pass makes for a stage."""

from collections.abc import Callable, Sequence

from opspec.errors import Code
from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import MAX_SIZE, NodeId
from opspec.ir.program import Buffer, Check, Kind, Program, Role, Stage
from opspec.ir.ranges import hull, table_dtype

MOST_CHANNELS = 16
ROW_PASS, RUNS, SQUARES = "rows", "runs", "squares"  # what a table is for


def split_windows(program: Program, on_device: frozenset[str], split: Callable[[Program, Stage], list[Stage]]) -> None:
    """Put the stages that `split` makes in the place of each one that reads around a pixel, if its size is known."""
    stages: list[Stage] = []
    for stage in program.stages:
        has_known_size = on_device.isdisjoint(program.arguments_of(stage.sizes))
        try:
            is_window = stage.kind is Kind.MAP and has_known_size and not program.is_pointwise(stage)
            stages += split(program, stage) if is_window else [stage]
        except IntegerOverflow:
            stages.append(stage)
    program.stages = stages


def can_be_stored(program: Program, values: Sequence[NodeId]) -> bool:
    return 0 < len(values) <= MOST_CHANNELS and len({program.graph.nodes[value].type for value in values}) == 1


def stored_dtype(program: Program, values: Sequence[NodeId]) -> str:
    graph = program.graph
    return table_dtype(graph.nodes[values[0]].type, hull([graph.ranges[value] for value in values]))


def stored(
    program: Program, stage: Stage, values: Sequence[NodeId], axis: int, extra: int, purpose: str
) -> tuple[Buffer, Stage]:
    """A table over the stage's own rectangle, but longer along one axis."""
    sides = [stage.height, stage.width]
    sides[axis] = longer_side(program, sides[axis], program.graph.convert(extra))
    return new_table(program, stage, values, sides[0], sides[1], purpose)


def longer_side(program: Program, side: NodeId, extra: Expr) -> NodeId:
    longer = program.graph[side] + extra
    if longer.range.high > MAX_SIZE:
        message = f"a side must be at most {MAX_SIZE - int(extra.range.high):,} for so wide a window"
        program.checks.append(Check((longer <= MAX_SIZE).id, Code.BAD_SIZE, message, essential=True))
    return longer.minimum(MAX_SIZE).id


def is_for(purpose: str, name: str) -> bool:
    return name.startswith(f"<{purpose}")


def new_table(
    program: Program, reader: Stage, values: Sequence[NodeId], height: NodeId, width: NodeId, purpose: str
) -> tuple[Buffer, Stage]:
    """The table, with a channel for each value, and the stage that fills it."""
    graph = program.graph
    held, name = hull([graph.ranges[value] for value in values]), f"<{purpose}{len(program.buffers)}>"
    dtype = stored_dtype(program, values)
    table = program.buffers[name] = Buffer(name, Role.WORKSPACE, dtype, len(values), height, width, held)
    return table, Stage(Kind.MAP, height, width, {name: tuple(values)}, when=reader.when)
