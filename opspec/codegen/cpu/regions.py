"""Where along a row a stage's work changes: at the ends of what it reads, and of a rectangle that holds its picture."""

from dataclasses import dataclass, replace

from opspec.codegen.analysis.access import Pixel
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_MODEST = (-(2**40), 2**40)  # sums of such positions cannot overflow
_CANDIDATES = 3


@dataclass(frozen=True)
class Span:
    """The columns from `first` up to `end`, both known before the launch."""

    first: Expr
    end: Expr


def with_columns_rounded_down(pixel: Pixel) -> Pixel:
    """Write `x - x % n` as `x // n * n`, which plainly never falls."""
    graph = pixel.graph

    def rule(_: NodeId, node: Node) -> NodeId | None:
        remainder = graph.nodes[node.operands[1]] if node.op is Op.SUB else node
        if node.op is not Op.SUB or remainder.op is not Op.MOD or remainder.operands[0] != node.operands[0]:
            return None
        value, divisor = (graph[operand] for operand in remainder.operands)
        is_simple = graph.constant(divisor.id) and value.range.within(*_MODEST) and divisor.range.within(*_MODEST)
        return (value // divisor * divisor).id if is_simple else None

    return replace(pixel, values=graph.rewrite(pixel.values, rule))


def columns_inside(pixel: Pixel, border: Node) -> Span | None:
    """Where a BORDER's or an INSIDE's position lies within its size, if it moves one to a column."""
    position, size = (pixel.graph[operand] for operand in border.operands)
    if not position.range.within(*_MODEST):
        return None
    return intersection([_columns_where(pixel, position), _columns_where(pixel, size - position - 1)])


def split_at_rectangle(pixel: Pixel) -> tuple[list[Pixel], list[Span]]:
    """If nothing is read outside a rectangle, as in a pad or a letterbox, its inside and outside are a case each.

    The conditions of the outside are sound at a run's two ends only if the run crosses neither side.
    """
    graph = pixel.graph
    conditions = {node.operands[0] for node in graph.find(pixel.values, Op.SELECT)}
    candidates = [index for index in sorted(conditions) if graph.varies[index] and not graph.reads[index]]
    follows_x = pixel.dependents(pixel.x)
    for condition in candidates[-_CANDIDATES:] if pixel.loads() else []:
        terms = _terms(graph[condition])
        sides = [_columns_of_term(pixel, term) for term in terms if term.id in follows_x]
        if graph.open_loops[condition] or None in sides:
            continue
        inside, outside = (pixel.settled({condition: outcome}) for outcome in (True, False))
        if not outside.loads():
            columns = intersection(sides)
            return [inside, outside], [columns] if columns else []
    return [pixel], []


def _terms(condition: Expr) -> list[Expr]:
    if condition.node.op is not Op.AND:
        return [condition]
    return [term for operand in condition.node.operands for term in _terms(condition.builder[operand])]


def _columns_of_term(pixel: Pixel, term: Expr) -> Span | None:
    node = term.node
    if node.op is Op.INSIDE:
        return columns_inside(pixel, node)
    if node.op not in (Op.LESS, Op.LESS_EQUAL):
        return None
    a, b = (pixel.graph[operand] for operand in node.operands)
    if a.type is not Type.INT or not all(side.range.within(*_MODEST) for side in (a, b)):
        return None
    return _columns_where(pixel, b - a - int(node.op is Op.LESS))


def _columns_where(pixel: Pixel, value: Expr) -> Span | None:
    """Where the value is 0 or more, if it rises or falls by one to a column."""
    graph = pixel.graph
    at_zero, at_next = (
        graph[graph.substitute([value.id], {pixel.x: column.id})[0]]
        for column in (graph.convert(0), graph[pixel.x] + 1)
    )
    if not graph.is_uniform(at_zero.id):
        return None
    end = int(graph.ranges[pixel.x].high) + 1
    if at_next == value + 1:
        return Span((-at_zero).clamp(0, end), graph.convert(end))
    return Span(graph.convert(0), (at_zero + 1).clamp(0, end)) if at_next == value - 1 else None


def intersection(parts: list[Span | None]) -> Span | None:
    result = parts[0] if parts else None
    for part in parts[1:]:
        result = result and part and Span(result.first.maximum(part.first), result.end.minimum(part.end))
    return result
