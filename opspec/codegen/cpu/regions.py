"""Where a stage's work changes: at a rectangle that holds its picture, and between formulas for its columns."""

from dataclasses import replace

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.analysis.cases import conjuncts
from opspec.codegen.cpu.spans import MODEST, Span, columns_where, intersection, is_steady
from opspec.ir.nodes import Node, NodeId, Op

_CANDIDATES = 3
_MOST_SPLITS = 2  # one within another


def with_columns_rounded_down(pixel: Pixel) -> Pixel:
    """Write `x - x % n` as `x // n * n`, which plainly never falls."""
    graph = pixel.graph

    def rule(_: NodeId, node: Node) -> NodeId | None:
        remainder = graph.nodes[node.operands[1]] if node.op is Op.SUB else node
        if node.op is not Op.SUB or remainder.op is not Op.MOD or remainder.operands[0] != node.operands[0]:
            return None
        value, divisor = (graph[operand] for operand in remainder.operands)
        is_simple = graph.constant(divisor.id) and value.range.within(*MODEST) and divisor.range.within(*MODEST)
        return (value // divisor * divisor).id if is_simple else None

    return replace(pixel, values=graph.rewrite(pixel.values, rule))


def split_at_rectangle(pixel: Pixel) -> tuple[list[Pixel], list[Span]]:
    """If nothing is read outside a rectangle, as in a pad or a letterbox, its inside and outside are a case each.

    The conditions of the outside are sound at a run's two ends only if the run crosses neither side.
    """
    graph = pixel.graph
    conditions = {node.operands[0] for node in graph.find(pixel.values, Op.SELECT)}
    candidates = [index for index in sorted(conditions) if graph.varies[index] and not graph.reads[index]]
    follows_x = pixel.dependents(pixel.x)
    for condition in candidates[-_CANDIDATES:] if pixel.loads() else []:
        sides = [columns_where(pixel, graph[term]) for term in conjuncts(graph, condition) if term in follows_x]
        if graph.open_loops[condition] or None in sides:
            continue
        inside, outside = (pixel.settled({condition: outcome}) for outcome in (True, False))
        if not outside.loads():
            columns = intersection(sides)
            return [inside, outside], [columns] if columns else []
    return [pixel], []


def split_by_formulas(pixel: Pixel, splits: int = _MOST_SPLITS) -> tuple[list[Pixel], list[Span]] | None:
    """Regions that read by different formulas, such as a frame's planes, if each reads steadily along its rows."""
    graph = pixel.graph
    columns = [graph.split_position(load.operands[1])[0] for load in pixel.loads()]
    follows_x = pixel.dependents(pixel.x)
    if all(column not in follows_x or is_steady(pixel, graph[column]) for column in columns):
        return [pixel], []
    selects = graph.find(columns, Op.SELECT)
    if not selects or not splits:
        return None
    condition = selects[-1].operands[0]
    span = columns_where(pixel, graph[condition]) if condition in follows_x else None
    is_by_row = graph.varies[condition] and condition not in follows_x
    if graph.reads[condition] or graph.open_loops[condition] or not (is_by_row or span):
        return None
    test = graph.nodes[condition]
    if span and test.op is Op.INSIDE and graph.ranges[test.operands[0]].low < 0:
        return None  # it fails on both sides of the span
    taken, other = (split_by_formulas(pixel.settled({condition: side}), splits - 1) for side in (True, False))
    return taken and other and (taken[0] + other[0], taken[1] + other[1] + ([span] if span else []))
