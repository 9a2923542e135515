"""The cases of a stage that are worth code of their own. A guard chooses among them."""

from itertools import product

from opspec.codegen.analysis.access import Pixel
from opspec.ir.graph import Graph
from opspec.ir.nodes import NodeId, Op

_MOST_COLUMN_CONDITIONS = 2
_MOST_CASES, _CANDIDATES = 8, 6
_LEAST_SAVING, _SMALL_SHARE, _WORTH_SKIPPING = 4, 0.25, 40


def uniform_cases(pixel: Pixel, by_regions: bool = False) -> list[Pixel]:
    """Split on conditions that hold for a whole sample, so that only the taken side is computed."""
    pending = _column_cases(pixel, by_regions)
    cases: list[Pixel] = []
    while pending:
        case = pending.pop(0)
        has_room = len(cases) + len(pending) + 2 <= _MOST_CASES
        if sides := has_room and _best_split(case):
            pending += sides
        else:
            cases.append(case)
    return cases


def conjuncts(graph: Graph, condition: NodeId) -> list[NodeId]:
    """The tests that must all hold. What is known before the launch stays one test."""
    if graph.nodes[condition].op is not Op.AND or not graph.varies[condition]:
        return [condition]
    return [test for operand in graph.nodes[condition].operands for test in conjuncts(graph, operand)]


def _conditions(pixel: Pixel, roots: list[NodeId]) -> list[NodeId]:
    """Those nearest to the result come last."""
    graph = pixel.graph
    selects = [graph.nodes[i] for i in graph.cone(roots) if graph.nodes[i].op is Op.SELECT and graph.varies[i]]
    return list(dict.fromkeys(node.operands[0] for node in selects))


def _uniform_conditions(pixel: Pixel, roots: list[NodeId]) -> list[NodeId]:
    return list(filter(pixel.graph.is_uniform, _conditions(pixel, roots)))


def _is_straight_cut(pixel: Pixel, condition: NodeId) -> bool:
    """It holds on one side of a row or a column, so few tiles straddle it."""
    graph = pixel.graph
    moving = {index for index in graph.cone([condition]) if not graph.is_uniform(index)} - {condition}
    is_linear = all(graph.nodes[index].op in (Op.VARIABLE, Op.ADD, Op.SUB) for index in moving)
    is_comparison = graph.nodes[condition].op in (Op.LESS, Op.LESS_EQUAL, Op.INSIDE)
    return is_comparison and is_linear and len({pixel.y, pixel.x} & moving) == 1


def _column_cases(pixel: Pixel, by_regions: bool) -> list[Pixel]:
    """Params or regions that choose between column formulas, such as a flip's: each case can then load wide."""
    columns = [load.operands[1] for load in pixel.loads()]
    cuts = [each for each in _conditions(pixel, columns) if by_regions and _is_straight_cut(pixel, each)]
    conditions = sorted(_uniform_conditions(pixel, columns) or cuts)
    if not 0 < len(conditions) <= _MOST_COLUMN_CONDITIONS:
        return [pixel]
    outcomes = product((True, False), repeat=len(conditions))
    return [pixel.settled(dict(zip(conditions, outcome, strict=True))) for outcome in outcomes]


def _best_split(pixel: Pixel) -> list[Pixel]:
    """Either both sides must save something, or one must save most of much work."""
    whole = pixel.work
    for condition in _uniform_conditions(pixel, pixel.values)[: -_CANDIDATES - 1 : -1]:
        sides = [pixel.settled({condition: outcome}) for outcome in (True, False)]
        lighter, heavier = sorted(side.work for side in sides)
        both_save = whole - heavier > max(_LEAST_SAVING * len(pixel.values), whole / _MOST_CASES / 2)
        if both_save or (whole >= _WORTH_SKIPPING and lighter <= _SMALL_SHARE * whole):
            return sides
    return []


def empty_case(pixel: Pixel) -> Pixel | None:
    """A region, such as a letterbox's bands, in which nothing is read at all."""
    graph = pixel.graph
    conditions = {node.operands[0] for node in graph.find(pixel.values, Op.SELECT) if graph.reads[node.operands[1]]}
    conditions |= {node.operands[0] for node in graph.find(pixel.values, Op.SELECT) if graph.reads[node.operands[2]]}
    regions = [
        key for key in sorted(conditions) if graph.varies[key] and not graph.reads[key] and not graph.open_loops[key]
    ]
    for condition, outcome in product(regions[-3:], (False, True)):
        case = pixel.settled({condition: outcome})
        if not case.loads():
            return case
    return None


def outside_case(pixel: Pixel) -> Pixel | None:
    """Where every tap of a warp lies outside the image, and takes a fill."""
    graph, outcomes = pixel.graph, {}
    for test, if_true, if_false in (node.operands for node in graph.find(pixel.values, Op.SELECT)):
        is_by_position = graph.varies[test] and not graph.reads[test] and not graph.open_loops[test]
        if is_by_position and graph.reads[if_true] != graph.reads[if_false]:
            outcomes[test] = graph.reads[if_false]
    case = pixel.settled(outcomes)
    return case if outcomes and not case.loads() else None
