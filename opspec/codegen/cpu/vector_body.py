"""A loop as explicit vector code, eight pixels to a turn."""

from dataclasses import dataclass, replace

from opspec.codegen.body import Body
from opspec.codegen.cpu.columns import Columns
from opspec.codegen.cpu.loads import PERIOD, VectorLoads
from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.narrow import fits_lane
from opspec.codegen.cpu.pieces import Pieces, in_pieces
from opspec.codegen.cpu.plain import lower_scalars
from opspec.codegen.cpu.stores import store_vectors
from opspec.codegen.cpu.vector_functions import Vec
from opspec.codegen.cpu.vectorise import Vectoriser, can_fold, with_roundings_hidden
from opspec.codegen.cpu.vectors import LANES, Vectors
from opspec.codegen.kernel import Target
from opspec.codegen.lower.cheaper_instructions import reduce_strength
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op, Type

_MOST_LANE_BY_LANE = 48
_LANE_BY_LANE_SHARE = 0.2
_USUAL_TURNS = 8  # of a fold
_MOST_REPEATED = 60  # nodes
_MOST_FOLDS_IN_A_TURN = 12  # each takes a register
LONG_TURN = 32  # pixels


@dataclass(frozen=True)
class VectorBody:
    """Its guards ask for a run of whole vectors, which if it `is_periodic` starts at a multiple of `PERIOD`."""

    body: Body
    is_periodic: bool
    long_turns: Body | None = None  # for a run of whole `LONG_TURN`s
    pieces: Pieces | None = None  # they run in the body's place, under its guards


def vector_body(columns: Columns, loop: Loop) -> VectorBody | None:
    """None if too little of the work has a form for vectors."""
    graph, writer = loop.graph, columns.writer
    is_storable = all(loop.memory.dtype(name).size <= 4 for name in loop.outputs) and all(
        fits_lane(graph[value]) and graph[value].type is not Type.BOOL for value in loop.values
    )
    if not is_storable:
        return None
    work = sum(_USUAL_TURNS if len(graph.open_loops[index]) > 1 else 1 for index in loop.work)
    vectors = Vectors(graph)
    loads = VectorLoads(writer, loop, vectors)
    loop = replace(loop, values=reduce_strength(graph, with_roundings_hidden(loop, loads.lowered()), Target.CPU))
    if not all(can_fold(loop, fold) for fold in loop.folds):
        return None
    kept = columns.worth_keeping(loop)
    vectoriser = Vectoriser(loop, vectors, writer.record, loads.loaded, {i: columns.load(vectors, i) for i in kept})
    if vectoriser.lane_by_lane + _better_left_to_compiler(loop) > min(_MOST_LANE_BY_LANE, _LANE_BY_LANE_SHARE * work):
        return None
    columns.keep(kept)
    effects = [effect for store in loop.stores() for effect in store_vectors(vectoriser, *store)]
    lowered = iter(lower_scalars(loop.memory, [operand for effect in effects for operand in effect.operands]))
    effects = [replace(effect, operands=tuple(next(lowered) for _ in effect.operands)) for effect in effects]
    begin, end = (graph[bound] for bound in columns.x.node.operands)
    fits = ((end - begin) & LANES - 1).equals(0)
    if loads.is_periodic:
        fits &= (begin & PERIOD - 1).equals(0)
    body = Body(tuple(effects), (fits.id, *loads.guards), loop.x.id, LANES)
    elements = 1 if loop.x == columns.x else writer.memory.buffers[loop.outputs[0]].channels
    if not loop.folds:
        return VectorBody(body, loads.is_periodic, pieces=in_pieces(loop, body, elements))
    if len(loop.work) > _MOST_REPEATED:
        return VectorBody(body, loads.is_periodic)
    body, repeats = _repeated(body, loop.x, elements), LONG_TURN // LANES
    are_plain = all(fits_lane(fold) and not loop.moves(fold.node.operands[0]) for fold in loop.folds)
    if not are_plain or len(loop.folds) * elements * repeats > _MOST_FOLDS_IN_A_TURN:
        return VectorBody(body, loads.is_periodic)
    guards = ((end - begin) & LONG_TURN - 1).equals(0).id, *body.guards
    return VectorBody(body, loads.is_periodic, replace(_repeated(body, loop.x, repeats), guards=guards))


def _better_left_to_compiler(loop: Loop) -> int:
    """Wide integers in a loop that only streams. The compiler vectorises that, and may have more than AVX2 for them."""
    values = [loop.graph[index] for index in loop.work]
    if loop.folds or any(value.node.name == Vec.GATHER or value.node.op is Op.PHILOX for value in values):
        return 0
    return sum(value.type is Type.INT and not fits_lane(value) for value in values)


def _repeated(body: Body, counter: Expr, count: int) -> Body:
    """Several turns in one, so that they share a fold's weights and row addresses."""
    graph, effects = counter.builder, list(body.effects)
    for first in range(body.step, count * body.step, body.step):
        effects += body.with_operands(graph.substitute(body.operands, {counter.id: (counter + first).id})).effects
    return replace(body, effects=tuple(effects), step=count * body.step)
