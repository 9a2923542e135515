"""Asks for the rows that the next runs will read. The processor does not follow several short rows by itself."""

from opspec.codegen.body import Body, Effect
from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.row_cases import RowCases


def prefetching(row: RowCases, height: int) -> Body | None:
    """For the columns [begin, end), while runs of that height are at `y`."""
    if height == 1:
        return None
    loops = (row.loop(number, row.height(number, height))[0] for number in range(len(row.cases)))
    effects = dict.fromkeys(effect for loop in loops for effect in _requests(loop, height))
    return Body(tuple(effects)) if effects else None


def _requests(loop: Loop, height: int) -> list[Effect]:
    graph, memory = loop.graph, loop.memory
    lowest: dict[tuple[str, int], int] = {}  # by buffer and plane
    for load in loop.loads:
        (row, below), (column, _) = map(graph.split_position, load.operands[:2])
        if (row, column) == (loop.y.id, loop.x.id) and memory.is_packed(load.name):
            plane = load.name, 0 if memory.is_interleaved(load.name) else load.number
            lowest[plane] = max(lowest.get(plane, below), below)
    begin, end = loop.bounds
    effects = []
    for (name, channel), last in lowest.items():
        length = (end - begin) * memory.pixel_bytes(name)
        for below in range(last + 1, last + 1 + height):
            start = memory.element_offset(name, loop.y + below, begin, channel)
            effects.append(Effect(f"prefetch_row(buffers.{memory.members[name]}, {{}}, {{}});", (start.id, length.id)))
    return effects
