"""Two neighbouring pixels in the two 16-bit halves of one register, where ranges prove that they fit."""

from opspec.codegen.analysis.access import Pixel, image_addresses
from opspec.codegen.intrinsics import Intrinsic
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_BOTH_PAIRED = {
    Op.ADD: Intrinsic.ADD_LANES,
    Op.SUB: Intrinsic.SUBTRACT_LANES,
    Op.MIN: Intrinsic.MIN_LANES,
    Op.MAX: Intrinsic.MAX_LANES,
}
_FIRST_PAIRED = {Op.MUL: Intrinsic.MULTIPLY_LANES, Op.SHIFT_RIGHT: Intrinsic.SHIFT_LANES}


def pairable(pixel: Pixel) -> frozenset[NodeId]:
    """The nodes that can be computed for two pixels at once, starting from loads."""
    graph = pixel.graph
    addresses = image_addresses(graph, pixel.values)
    found: set[NodeId] = set()
    for index in graph.cone(pixel.values):
        node = graph.nodes[index]
        if node.type is not Type.INT or index in addresses or graph.open_loops[index]:
            continue
        if not all(graph.ranges[each].within(0, 65535) for each in (index, *node.operands)):
            continue
        uniform = sum(map(graph.is_uniform, node.operands))
        paired = sum(operand in found or graph.nodes[operand].op is Op.LOAD for operand in node.operands)
        if not paired or paired + uniform != len(node.operands):
            continue
        is_scaled = (node.op is Op.MUL and uniform) or (node.op is Op.SHIFT_RIGHT and graph.constant(node.operands[1]))
        if node.op in _BOTH_PAIRED or node.op is Op.RANK or is_scaled:
            found.add(index)
    return frozenset(found)


def largest_compared(graph: Builder, paired: frozenset[NodeId]) -> float:
    comparisons = (node for node in map(graph.nodes.__getitem__, paired) if node.op in (Op.MIN, Op.MAX, Op.RANK))
    return max((graph.ranges[each].high for node in comparisons for each in node.operands), default=0)


def compute_pair(graph: Builder, index: NodeId, left: dict[NodeId, NodeId], right: dict[NodeId, NodeId]) -> None:
    """Define the node for both pixels, given their operands."""
    node = graph.nodes[index]

    def lanes(operand: NodeId) -> Expr:
        return _paired(graph[left[operand]], graph[right[operand]])

    if node.op is Op.RANK:
        word = graph.node(Op.RANK, Type.WORD, *map(lanes, node.operands), number=node.number)
    elif node.op in _FIRST_PAIRED:
        pixel, factor = sorted(node.operands, key=graph.is_uniform)
        word = _FIRST_PAIRED[node.op].call(graph, lanes(pixel), graph[factor])
    else:
        word = _BOTH_PAIRED[node.op].call(graph, *map(lanes, node.operands))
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
