"""A pixel as a few neighbouring source rows, each reduced alike, which the next pixel down may share."""

from dataclasses import dataclass

from opspec.codegen.analysis.access import Pixel
from opspec.ir.nodes import FOLDS, ROUNDINGS, NodeId, Op, Range, Type

_FEWEST_ROWS = 2
_MANY = None


@dataclass(frozen=True)
class RowWindow:
    """`rows` source rows from `first` down. `reduced` is what one of them gives, with its `y` for that row.

    `uses` has each node of the stage that is such a value, with its row in the window and its place in `reduced`.
    """

    first: NodeId
    rows: int
    reduced: Pixel
    uses: dict[NodeId, tuple[int, int]]


def row_window(pixel: Pixel) -> RowWindow | None:
    graph, base = pixel.graph, _base_row(pixel)
    if base is None or graph.find(pixel.values, *FOLDS):
        return None
    offsets = _values_of_one_row(pixel, base)
    top, bottom = min(offsets.values(), default=0), max(offsets.values(), default=0)
    if not _FEWEST_ROWS <= bottom - top + 1 == len(set(offsets.values())):
        return None
    low, high, _ = graph.ranges[base]
    row = graph.node(Op.VARIABLE, Type.INT, name="row", declared=Range(low + top, high + bottom))
    forms = {index: graph.substitute([index], {base: (row - offset).id})[0] for index, offset in offsets.items()}
    reduced = list(dict.fromkeys(forms.values()))
    is_shared = len(reduced) * 2 <= len(forms) and len({graph.nodes[each].type for each in reduced}) == 1
    if not is_shared or any(graph.nodes[each].op is Op.LOAD for each in graph.cone(pixel.values, set(forms))):
        return None
    uses = {index: (offsets[index] - top, reduced.index(form)) for index, form in forms.items()}
    return RowWindow((graph[base] + top).id, bottom - top + 1, Pixel(graph, reduced, row.id, pixel.x), uses)


def _base_row(pixel: Pixel) -> NodeId | None:
    """The row that all reads lie around, if it is a scaled `y`."""
    graph = pixel.graph
    bases = {graph.split_position(load.operands[0])[0] for load in pixel.loads()}
    if len(bases) != 1:
        return None
    (base,) = bases
    follows_y_alone = base in pixel.dependents(pixel.y) - pixel.dependents(pixel.x) and not graph.reads[base]
    is_regular = graph.find([base], *ROUNDINGS, Op.FLOOR_DIV, Op.SHIFT_RIGHT)
    return base if follows_y_alone and is_regular and graph.ranges[base].within(-(2**40), 2**40) else None


def _values_of_one_row(pixel: Pixel, base: NodeId) -> dict[NodeId, int]:
    """The last values that read one row and know nothing else of `y`, each with that row's distance from the base."""
    graph = pixel.graph
    offsets: dict[NodeId, int | None] = {pixel.y: _MANY}
    order = graph.cone(pixel.values)
    for index in order:
        found = {offsets[operand] for operand in graph.nodes[index].operands if operand in offsets}
        start, offset = graph.split_offset(index)
        if start == base:
            offsets[index] = offset
        elif found:
            offsets[index] = found.pop() if len(found) == 1 else _MANY
    combined = (each for index in order if offsets.get(index, 0) is _MANY for each in graph.nodes[index].operands)
    found_rows = {each: row for each in combined if (row := offsets.get(each)) is not None and graph.reads[each]}
    return {_unweighted(pixel, each): row for each, row in found_rows.items()}


def _unweighted(pixel: Pixel, value: NodeId) -> NodeId:
    graph, node = pixel.graph, pixel.graph.nodes[value]
    moving = [each for each in node.operands if graph.varies[each]]
    return moving[0] if node.op is Op.MUL and len(moving) == 1 else value
