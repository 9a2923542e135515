"""A sum over a stretch of a row takes several turns at once, so that their loads merge into words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.analysis.read_patterns import image_loads
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.lower.conversions import is_whole
from opspec.codegen.memory import WIDEST_ACCESS, Memory
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import INT32, MAX_SIZE, Node, NodeId, Op, Range, Type

_TURNS = 4
_MOST_TURNS = 2**24
_HEAVIEST_TURN = 48  # instructions: past that, spare turns cost more than merged loads save


@dataclass(frozen=True)
class _Column:
    """The counter plus `shift`. `limits` has, for each border on the way, the shift so far and the size."""

    shift: Expr
    limits: tuple[tuple[Expr, Expr], ...] = ()


def with_turns_grouped(
    pixel: Pixel, memory: Memory, slack: int, width_of: Callable[[str], Expr], unrolled: int = 0
) -> Pixel:
    """The spare turns of the last group read real pixels, and give them no weight.

    With `unrolled`, it is the case in which one group of that many turns is enough.
    """
    graph = pixel.graph
    narrow = [load for load in image_loads(pixel, memory) if memory.pixel_bytes(load.name) <= WIDEST_ACCESS]
    for counter in sorted({each for load in narrow for each in graph.open_loops[load.operands[1]]}):
        loads = [load for load in narrow if counter in graph.open_loops[load.operands[1]]]
        positions = {load.operands[1] for load in loads}
        is_one_row = not any(counter in graph.open_loops[load.operands[0]] for load in loads)
        is_one_place = len(positions) == len({load.name for load in loads}) == 1
        if is_one_place and is_one_row and _only_sums(pixel, graph[counter]):
            position, image = positions.pop(), loads[0].name
            if column := _column(graph[position], graph[counter]):
                if graph.nodes[position].op is not Op.BORDER:  # the loop's own bounds keep it in the row
                    column = replace(column, limits=(*column.limits, (column.shift, width_of(image))))
                pixel = _grouped(pixel, graph[counter], image, column, slack, unrolled)
    return pixel


def _only_sums(pixel: Pixel, counter: Expr) -> bool:
    graph = pixel.graph
    folds = [node for node in map(graph.nodes.__getitem__, graph.cone(pixel.values)) if _is_over(node, counter)]
    has_own_bounds = graph.varies[counter.id] and not graph.reads[counter.id] and counter.range.within(0, MAX_SIZE)
    is_alone = graph.open_loops[counter.id] == {counter.id}
    is_light = pixel.work_of_turn(counter.id) <= _HEAVIEST_TURN
    return (
        has_own_bounds
        and is_alone
        and is_light
        and all(node.op is Op.FOLD_ADD and node.type is not Type.F64 for node in folds)
    )


def _is_over(node: Node, counter: Expr) -> bool:
    return node.op in (Op.FOLD_ADD, Op.FOLD_MIN, Op.FOLD_MAX) and node.operands[0] == counter.id


def _column(position: Expr, counter: Expr) -> _Column | None:
    graph = position.builder
    if position == counter:
        return _Column(graph.convert(0))
    operands = sorted(map(graph.__getitem__, position.node.operands), key=lambda each: not graph.open_loops[each.id])
    if position.node.op not in (Op.ADD, Op.BORDER) or graph.reads[operands[1].id] or graph.open_loops[operands[1].id]:
        return None
    inner = _column(operands[0], counter)
    if inner and position.node.op is Op.ADD:
        return replace(inner, shift=inner.shift + operands[1])
    return inner and replace(inner, limits=(*inner.limits, (inner.shift, operands[1])))


def _grouped(pixel: Pixel, counter: Expr, image: str, column: _Column, slack: int, unrolled: int) -> Pixel:
    graph = pixel.graph
    begin, end = (graph[bound] for bound in counter.node.operands)
    # In the row that is really read. A group may start early, so as to end inside it.
    shift, row_end = column.shift.clamp(0, MAX_SIZE), column.limits[-1][1] - slack
    most, turns = unrolled or _MOST_TURNS, unrolled or _TURNS
    count = (end - begin).clamp(0, most)
    groups = graph.convert(1) if unrolled else count.ceil_div(_TURNS)
    first = begin.clamp(0, 2**30 - 1) + shift.minimum(2**30 - 1)
    start = first.minimum(row_end - groups * turns)
    conditions = [
        (end - begin) <= most,
        (column.shift >= 0) & (column.shift < 2**30) & (begin < 2**30),
        start >= slack,
        first + count <= row_end,
    ]
    for shift_so_far, size in column.limits[:-1]:
        conditions += [begin + shift_so_far >= 0, end + shift_so_far <= size]
    group = graph.node(Op.INDEX, Type.INT, graph.convert(0), groups, number=counter.node.number)
    base, early = start.clamp(0, 2**30) + group * turns, (first - start).clamp(0, turns)
    last = (count - 1).maximum(0)
    places = [group * turns - early + turn for turn in range(turns)]

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if not _is_over(node, counter):
            return None
        terms = []
        for turn, place in enumerate(places):
            inside = Intrinsic.ASSUMED.call(graph, begin + place.clamp(0, last), values=counter.range)
            counts = Intrinsic.IN_INTERVAL.call(graph, place, 0, count, values=Range(0, 1))
            moved = _at_turn(node.operands[2:], counter, inside, image, base + turn)
            terms += [_counted(graph, graph[term], counts, base).id for term in moved]
        return graph.intern(node._replace(operands=(group.id, node.operands[1], *terms), declared=graph.range_of(node)))

    values = graph.rewrite(pixel.values, rule)
    holds = graph.all(conditions) | (end <= begin)
    if unrolled:  # it reads even for no turns. Threads that parted over the cases would wait for each other
        holds = Intrinsic.IN_WHOLE_WARP.call(graph, graph.all(conditions) & (end > begin), values=Range(0, 1))
    return replace(pixel, values=values, conditions=(*pixel.conditions, holds.id), guarded=(*pixel.guarded, base.id))


def _at_turn(terms: Sequence[NodeId], counter: Expr, turn: Expr, image: str, column: Expr) -> list[NodeId]:
    """Only the image is read past the loop's end. A table of weights may end with the loop."""
    graph = counter.builder

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.op is Op.LOAD and node.name == image and counter.id in graph.open_loops[index]:
            return graph.make(node.with_operands((node.operands[0], column.id)))
        return turn.id if index == counter.id else None

    return graph.rewrite(terms, rule)


def _counted(graph: Builder, term: Expr, counts: Expr, base: Expr) -> Expr:
    """A weight is shared by channels and rows, so it is the cheaper thing to clear."""
    nothing = graph.convert(-0.0, term.type) if term.type.is_float else 0  # even -0 stays as it is if this is added
    if term.node.op is Op.MUL and (term.type.is_float or term.range.within(-(2**62), 2**62)):
        weight, value = (
            graph[each] for each in sorted(term.node.operands, key=lambda each: base.id in graph.cone([each]))
        )
        keeps_minus_zero = is_whole(value) and value.range.low >= 0
        can_clear_weight = keeps_minus_zero if term.type.is_float else weight.range.within(*INT32)
        if can_clear_weight:
            return counts.select(weight, nothing) * value
    return counts.select(term, nothing)
