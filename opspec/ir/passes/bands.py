"""A window's stored rows and their one reader share a launch, whose blocks hold only a band of those rows at a time."""

from dataclasses import replace
from typing import NamedTuple

from opspec.dtypes import dtype_named
from opspec.ir.column_windows import ColumnWindow, column_window
from opspec.ir.nodes import FOLDS, ROWS, Node, NodeId, Op
from opspec.ir.passes.costs import Costs
from opspec.ir.passes.stored import MOST_CHANNELS, ROW_PASS, RUNS, is_for, longer_side
from opspec.ir.program import Band, Buffer, Kind, Program, SharedLaunch, Stage
from opspec.ir.runs import sliding_sums

_SHORT_WINDOW, _ROWS_FOR_EACH_BYTE = 8, 3
_WIDE_ELEMENT = 4  # bytes
_MOST_BYTES_OF_A_COLUMN, _MOST_BYTES_OF_A_PIXEL = 512, 48  # so that a band of 16 columns fits shared memory


class Filling(NamedTuple):
    writer: Stage
    window: ColumnWindow


def keep_rows_in_bands(program: Program, costs: Costs) -> None:
    for reader in [] if program.settled else list(program.stages):
        if filling := band_for(program, reader, costs):
            program.stages.remove(filling.writer)
            place = program.stages.index(reader)
            program.stages[place : place + 1] = _banded(program, filling.writer, reader, filling.window)


def band_for(program: Program, reader: Stage, costs: Costs) -> Filling | None:
    """The stage whose table the reader can take from a band, and what it reads of that."""
    if any(is_for(RUNS, name) for name in reader.stores):  # a step on the way to a window that no band holds
        return None
    for name in sorted(program.sources(reader)):
        table = program.buffers[name]
        window = column_window(program, reader, name) if table.is_table or is_for(ROW_PASS, name) else None
        if not window or not _is_worth_it(table, window, costs):
            continue
        writer, *others = (each for each in program.stages if name in each.stores or name in program.sources(each))
        is_a_pair = others == [reader] and list(writer.stores) == [name] and writer.when == reader.when
        if (
            is_a_pair
            and _is_row_pass(program, writer)
            and all(_suits_tiles(program, each) for each in (writer, reader))
        ):
            return Filling(writer, window)
    return None


def _is_worth_it(table: Buffer, window: ColumnWindow, costs: Costs) -> bool:
    """A band saves a trip through memory, but each block fills its first window anew, and needs more registers."""
    fewest, most = window.extra.range.low + 1, window.extra.range.high + 1
    element_bytes = dtype_named(table.dtype).size
    if most == 1:
        return False
    if not costs.has_shared_memory:
        saves_much = element_bytes >= _WIDE_ELEMENT and fewest <= _SHORT_WINDOW
        return saves_much or (window.extreme is not None and most >= costs.shortest_split_run)
    fits = table.channels * element_bytes <= min(_MOST_BYTES_OF_A_PIXEL, _MOST_BYTES_OF_A_COLUMN / most)
    return fits and (window.extreme is not None or most <= _SHORT_WINDOW + _ROWS_FOR_EACH_BYTE * element_bytes)


def _is_row_pass(program: Program, stage: Stage) -> bool:
    rows = {load.operands[0] for load in program.loads(stage) if load.name not in program.params}
    return sum(program.graph.varies[row] for row in rows) == 1


def _suits_tiles(program: Program, stage: Stage) -> bool:
    """Sliding sums, and resamplers whose loops differ between pixels, gain more by schedules of their own."""
    graph = program.graph
    if stage.kind is not Kind.MAP or stage.launch or sliding_sums(program.y, stage.values):
        return False
    counters = (graph.nodes[fold.operands[0]] for fold in graph.find(stage.values, *FOLDS))
    if any(graph.varies[bound] for counter in counters for bound in counter.operands):
        return False
    return all(0 < program.buffers[name].channels <= MOST_CHANNELS for name in (*stage.stores, *program.sources(stage)))


def _banded(program: Program, writer: Stage, reader: Stage, window: ColumnWindow) -> list[Stage]:
    """The table now has the border's rows too, so the pixel in row `y` reads it from its own row down."""
    graph, (name,) = program.graph, writer.stores
    height = longer_side(program, reader.height, window.extra)
    program.buffers[name] = replace(program.buffers[name], height=height)
    if (height, graph.constant(window.first.id)) != (writer.height, 0):
        source_row = graph.border(window.border, program.y + window.first, graph[writer.height], ROWS)
        writer = writer.with_values(graph.substitute(writer.values, {program.y.id: source_row.id}))

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.LOAD or node.name != name:
            return None
        row = graph[graph.nodes[node.operands[0]].operands[0]] - window.first
        return graph.make(node.with_operands((row.id, program.x.id)))

    reader = reader.with_values(graph.rewrite(reader.values, rule))
    launch = SharedLaunch(
        height, reader.width, (name, *reader.stores), band=Band(name, window.extra.id, window.extreme)
    )
    return [replace(writer, height=height, launch=launch), replace(reader, launch=launch)]
