"""Two neighbouring pixels in the two 16-bit halves of one register, where ranges prove that they fit."""

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_BOTH_PAIRED = {
    Op.ADD: Intrinsic.ADD_LANES,
    Op.SUB: Intrinsic.SUBTRACT_LANES,
    Op.MIN: Intrinsic.MIN_LANES,
    Op.MAX: Intrinsic.MAX_LANES,
}
_EXTREMES = Intrinsic.MIN_LANES, Intrinsic.MAX_LANES
_FEWEST_EXCHANGES, _MOST_EXCHANGES = 16, 400  # a longer sort gains nothing, as its code grows too
_FIRST_PAIRED = {Op.MUL: Intrinsic.MULTIPLY_LANES, Op.SHIFT_RIGHT: Intrinsic.SHIFT_LANES}


def pairable(pixel: Pixel) -> frozenset[NodeId]:
    """The nodes that can be computed for two pixels at once, starting from loads."""
    graph = pixel.graph
    addresses = set(graph.cone(operand for load in pixel.loads() for operand in load.operands))
    found: set[NodeId] = set()
    for index in graph.cone(pixel.values):
        node = graph.nodes[index]
        if node.type is not Type.INT or index in addresses or graph.open_loops[index]:
            continue
        if not all(graph.ranges[each].within(0, 65535) for each in (index, *node.operands)):
            continue
        uniform = sum(map(graph.is_uniform, node.operands))
        paired = sum(operand in found or graph.nodes[operand].op is Op.LOAD for operand in node.operands)
        if not paired or paired + uniform != 2:
            continue
        is_scaled = (node.op is Op.MUL and uniform) or (node.op is Op.SHIFT_RIGHT and graph.constant(node.operands[1]))
        if node.op in _BOTH_PAIRED or is_scaled:
            found.add(index)
    return frozenset(found)


def compute_pair(graph: Builder, index: NodeId, left: dict[NodeId, NodeId], right: dict[NodeId, NodeId]) -> None:
    """Define the node for both pixels, given their operands."""
    node = graph.nodes[index]
    a, b = node.operands
    if node.op is Op.MUL and graph.is_uniform(a):
        a, b = b, a
    first = _paired(graph[left[a]], graph[right[a]])
    if node.op in _FIRST_PAIRED:
        word = _FIRST_PAIRED[node.op].call(graph, first, graph[b])
    else:
        word = _BOTH_PAIRED[node.op].call(graph, first, _paired(graph[left[b]], graph[right[b]]))
    for place, side in enumerate((left, right)):
        side[index] = Intrinsic.UINT16_OF.call(graph, word, place, values=graph.ranges[index]).id


def _paired(low: Expr, high: Expr) -> Expr:
    graph = low.builder
    if low == high:
        return Intrinsic.BOTH_LANES.call(graph, low)
    halves = Intrinsic.UINT16_OF.operands_in(low), Intrinsic.UINT16_OF.operands_in(high)
    if halves[0] and halves[1] and halves[0][0] == halves[1][0]:
        return halves[0][0]
    return Intrinsic.PAIR_LANES.call(graph, low, high)


def with_maxima_by_adding(graph: Builder, roots: list[NodeId]) -> list[NodeId]:
    """In a sort, the greater of two is their sum without the less. Taking half that way keeps two units busy."""
    calls = graph.find(roots, Op.INTRINSIC)
    minima, maxima = ({node.operands for node in calls if node.name == each.function} for each in _EXTREMES)
    if not _FEWEST_EXCHANGES <= len(minima & maxima) <= _MOST_EXCHANGES:
        return roots
    exchanged = set(sorted(minima & maxima)[::2])

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.name != Intrinsic.MAX_LANES.function or graph.nodes[index].operands not in exchanged:
            return None
        a, b = map(graph.__getitem__, node.operands)
        return Intrinsic.OTHER_LANES.call(graph, a, b, Intrinsic.MIN_LANES.call(graph, a, b)).id

    return graph.rewrite(roots, rule)


def pair_from_words(graph: Builder, node: Node) -> NodeId | None:
    """Once loads are words, pick both lanes' bytes out of them with one permute."""
    if node.op is not Op.INTRINSIC or node.name != Intrinsic.PAIR_LANES.function:
        return None
    low, high = (Intrinsic.UINT8_OF.operands_in(graph[operand]) for operand in node.operands)
    if not low or not high:
        return None
    low_place, high_place = low[1].node.number, high[1].node.number
    if low[0] == high[0]:
        return Intrinsic.PERMUTE.call(graph, low[0], 0, 0x4040 | high_place << 8 | low_place).id
    # A permute has no zero of its own to fill with, so spread one word first; neighbours share that.
    spread = (
        Intrinsic.PERMUTE.call(graph, high[0], 0, 0x4341)
        if high_place % 2
        else Intrinsic.EVEN_BYTES.call(graph, high[0])
    )
    return Intrinsic.PERMUTE.call(graph, low[0], spread, 0x5050 | (4 + high_place // 2 * 2) << 8 | low_place).id
