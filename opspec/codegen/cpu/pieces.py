"""A vector loop that outgrows the processor's cache of decoded instructions is cut into several loops."""

from dataclasses import dataclass, replace
from itertools import count, pairwise
from math import ceil

from opspec.codegen.body import Body, Effect
from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.vector_functions import Vec
from opspec.codegen.cpu.vectors import LANES, verbatim
from opspec.ir.nodes import NodeId, Type

CARRIED_LANES = 256
_MOST_VECTORS = 1000  # in one loop: from about 1,700, a turn can take more than twice as long as it should
_MOST_CARRIED = 128


@dataclass(frozen=True)
class Pieces:
    """The `loops` take turns on a `stretch` of pixels, and hand values on in so many `rows` of the array `carried`."""

    loops: tuple[Body, ...]
    stretch: int
    rows: int


def in_pieces(loop: Loop, body: Body, lanes_per_pixel: int) -> Pieces | None:
    """`body` is the vector form of a loop with no folds. None if it is short, or too much would be handed on."""
    graph, vectors = loop.graph, _as_late_as_possible(loop, body)
    pieces = ceil(len(vectors) / _MOST_VECTORS)
    if pieces < 2:
        return None
    cuts = [len(vectors) * number // pieces for number in range(pieces + 1)]
    lane = loop.x - loop.bounds[0]
    loops: list[Body] = []
    rows: dict[NodeId, int] = {}  # of the values that later pieces take
    most_rows = 0
    for first, last in reversed(list(pairwise(cuts))):
        # A turn loads before it stores, so the rows that this piece fills may also bring it values.
        handed_on = {index: rows.pop(index) for index in vectors[first:last] if index in rows}
        stores = tuple(_store(index, row, lane.id) for index, row in handed_on.items())
        piece = replace(body, guards=(), effects=stores if loops else body.effects)
        loads = {}
        for index in _taken(loop, piece, set(vectors[:first])):
            if index not in rows:
                rows[index] = next(row for row in count() if row not in rows.values())
            loads[index] = Vec.LOAD.call(graph, verbatim(graph, f"carried[{rows[index]}]"), lane).id
        most_rows = max(most_rows, len(rows))
        if most_rows > _MOST_CARRIED:
            return None
        loops.insert(0, piece.with_operands(graph.substitute(piece.operands, loads)))
    return Pieces(tuple(loops), CARRIED_LANES // (lanes_per_pixel * LANES) * LANES, most_rows)


def _as_late_as_possible(loop: Loop, body: Body) -> list[NodeId]:
    """The vectors of a turn, in an order that leaves few of them waiting for their use at any cut."""
    nodes = loop.graph.nodes
    steps_left = dict.fromkeys(filter(loop.moves, loop.graph.cone(body.operands)), 0)
    for index in reversed(steps_left):
        for operand in filter(loop.moves, nodes[index].operands):
            steps_left[operand] = max(steps_left[operand], steps_left[index] + 1)
    vectors = (index for index in steps_left if nodes[index].type is Type.WORD8)
    return sorted(vectors, key=steps_left.__getitem__, reverse=True)


def _taken(loop: Loop, piece: Body, earlier: set[NodeId]) -> list[NodeId]:
    """The earlier pieces' vectors that this one uses. It computes scalars, such as addresses, anew."""
    own = (loop.graph.nodes[index] for index in loop.graph.cone(piece.operands, earlier))
    return sorted(earlier & {*piece.operands, *(operand for node in own for operand in node.operands)})


def _store(vector: NodeId, row: int, lane: NodeId) -> Effect:
    return Effect(f"vec::write((u8*)(carried[{row}] + {{}}), {{}});", (lane, vector))
