"""A minimum or a maximum over a wide shape, such as a disk, is that of a few squares which overlap to cover it.

A stage of its own stores the result for a square at each place. The cost then follows the outline, not the area.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import product

from opspec.ir.expr import Expr
from opspec.ir.masked_loops import masked_extremes
from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.passes.stored import SQUARES, can_be_stored, longer_side, new_table, split_windows
from opspec.ir.program import Program, Stage
from opspec.ir.runs import offset_from
from opspec.ir.trees import trees_of

_FEWEST_TERMS = 80  # a tile shares the rows of a smaller shape well enough
_WIDEST = 1024  # the table is that much larger than the image
_LEAST_SAVING = 3
_SIDES = range(3, 16, 2)

_Place = tuple[int, int]


@dataclass(frozen=True)
class _Cover:
    """Squares by their top left corners."""

    side: int
    corners: tuple[_Place, ...]

    def square(self, corner: _Place) -> list[_Place]:
        top, left = corner
        return list(product(range(top, top + self.side), range(left, left + self.side)))

    @property
    def places(self) -> set[_Place]:
        return {place for corner in self.corners for place in self.square(corner)}


def cover_wide_shapes(program: Program, on_device: frozenset[str]) -> None:
    split_windows(program, on_device, _split)


def _split(program: Program, stage: Stage) -> list[Stage]:
    graph = program.graph
    trees = trees_of(graph, stage.values) | masked_extremes(graph, stage.values)
    alike: dict[tuple[Op, _Cover], dict[NodeId, dict[_Place, NodeId]]] = defaultdict(dict)
    for tree, terms in trees.items():
        op = FOLDS.get(graph.nodes[tree].op, graph.nodes[tree].op)
        if op is not Op.ADD and len(terms) >= _FEWEST_TERMS and not graph.open_loops[tree]:
            shape = _shape_among(program, terms)
            if cover := _best_cover(frozenset(shape)):
                alike[op, cover][tree] = shape
    fillers, loads, others = [], dict[NodeId, list[Expr]](), dict[NodeId, list[NodeId]]()
    for (op, cover), shapes in alike.items():
        if can_be_stored(program, list(shapes)):
            filler, squares = _stored_squares(program, stage, op, cover, list(shapes.values()))
            fillers.append(filler)
            for channel, (tree, shape) in enumerate(shapes.items()):
                covered = {shape[place] for place in cover.places}
                loads[tree] = [square[channel] for square in squares]
                others[tree] = [term for term in trees[tree] if term not in covered]
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        if index in loads:
            terms = [*loads[index], *(made.get(term, graph[term]) for term in others[index])]
            made[index] = reduce(partial(graph.arithmetic, FOLDS.get(node.op, node.op)), terms)
        else:
            made[index] = graph[graph.make(node)]
        return made[index].id

    return [*fillers, stage.with_values(graph.rewrite(stage.values, rule))] if fillers else [stage]


def _shape_among(program: Program, terms: list[NodeId]) -> dict[_Place, NodeId]:
    """The most terms that are alike but for their place."""
    graph, y, x = program.graph, program.y, program.x
    shapes: dict[NodeId, dict[_Place, NodeId]] = defaultdict(dict)
    for term in terms:
        down, across = offset_from(graph, term, y.id), offset_from(graph, term, x.id)
        if down is not None and across is not None:
            # Far from 0, so that no term simplifies in a way of its own.
            far = {y.id: (y - down - len(terms)).id, x.id: (x - across - len(terms)).id}
            shapes[graph.substitute([term], far)[0]][down, across] = term
    return max(shapes.values(), key=len, default={})


def _stored_squares(
    program: Program, stage: Stage, op: Op, cover: _Cover, shapes: list[dict[_Place, NodeId]]
) -> tuple[Stage, list[list[Expr]]]:
    """The stage that fills a table with a channel for each shape, and each square's pixel in that."""
    graph, y, x, first = program.graph, program.y, program.x, cover.corners[0]
    rows, columns = zip(*cover.corners, strict=True)
    top, left = min(rows), min(columns)
    squares = ([graph[shape[place]] for place in cover.square(first)] for shape in shapes)
    values = [reduce(partial(graph.arithmetic, op), terms).id for terms in squares]
    values = graph.substitute(values, {y.id: (y + (top - first[0])).id, x.id: (x + (left - first[1])).id})
    height = longer_side(program, stage.height, graph.convert(max(rows) - top))
    width = longer_side(program, stage.width, graph.convert(max(columns) - left))
    table, filler = new_table(program, stage, values, height, width, SQUARES)
    return filler, [list(program.load(table, y + (row - top), x + (column - left))) for row, column in cover.corners]


@lru_cache(maxsize=8)
def _best_cover(shape: frozenset[_Place]) -> _Cover | None:
    """None for a rectangle, whose rows are alike, and for a shape that is scattered or too thin to hold squares."""
    rows, columns = ({place[axis] for place in shape} for axis in (0, 1))
    if len(shape) < _FEWEST_TERMS or len(shape) == len(rows) * len(columns):
        return None
    if max(max(each) - min(each) for each in (rows, columns)) > _WIDEST:
        return None

    def reads(cover: _Cover) -> int:
        return len(cover.corners) + len(shape - cover.places) + cover.side

    best = min((_greedy_cover(sorted(shape), side) for side in _SIDES), key=reads)
    return best if reads(best) * _LEAST_SAVING <= len(shape) else None


def _greedy_cover(shape: list[_Place], side: int) -> _Cover:
    """Of all that squares inside the shape can cover. A set of places is the bits of an integer."""
    bits = {place: 1 << number for number, place in enumerate(shape)}
    squares = {corner: _Cover(side, ()).square(corner) for corner in shape}
    inside = {corner: sum(map(bits.__getitem__, each)) for corner, each in squares.items() if bits.keys() >= set(each)}

    def union(corners: list[_Place]) -> int:
        return reduce(int.__or__, map(inside.__getitem__, corners), 0)

    chosen, whole = list[_Place](), union(list(inside))
    while missing := whole & ~union(chosen):
        gains = {corner: (places & missing).bit_count() for corner, places in inside.items()}
        chosen.append(max(gains, key=gains.__getitem__))
    for corner in list(chosen):  # those that the outline forced may have covered an earlier one
        if union(rest := [each for each in chosen if each != corner]) == whole:
            chosen = rest
    return _Cover(side, tuple(sorted(chosen)))
