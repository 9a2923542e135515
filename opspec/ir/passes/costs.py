"""What the passes need to know of a processor. It changes which work is stored or repeated, and never a result."""

from collections.abc import Mapping
from dataclasses import dataclass

from opspec.ir.graph import Graph
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.program import Buffer

_INSTRUCTIONS = {Op.DIV: 8, Op.SQRT: 8, Op.MATH: 40, Op.PHILOX: 40}
_OF_A_LONG_DIVISION, _OF_A_SHORT_RANK = 20, 20


@dataclass(frozen=True)
class Costs:
    shortest_split_run: int  # a shorter run of neighbours costs less than another trip through memory
    most_slid_reads: int  # in a row that a sliding sum computes twice, as it enters and as it leaves
    most_tiled_rows: int  # of a window whose rows could be stored, unless they are several channels of bytes
    has_shared_memory: bool  # whether bands lie in that, and not in a cache
    repeats_arithmetic: bool  # whether a few operations for each read are cheaper than a stored image
    sums_in_one_pass: bool  # whether one thread makes a whole integral
    follows_sizes: bool = True  # whether a program may hold two ways to one result, for a call to choose from


GPU_COSTS = Costs(
    shortest_split_run=41,
    most_slid_reads=31,
    most_tiled_rows=8,
    has_shared_memory=True,
    repeats_arithmetic=True,
    sums_in_one_pass=False,
)
CPU_COSTS = Costs(
    shortest_split_run=21,
    most_slid_reads=0,
    most_tiled_rows=0,
    has_shared_memory=False,
    repeats_arithmetic=False,
    sums_in_one_pass=True,
)


def lookups_by_value(graph: Graph, nodes: list[Node], buffers: Mapping[str, Buffer]) -> int:
    """How many of the nodes read a table or a list at a place that pixels decide."""
    places = [node.operands[0] for node in nodes if node.op is Op.PICK]
    places += [node.operands[1] for node in nodes if node.op is Op.LOAD and buffers[node.name].is_table]
    return sum(graph.reads[place] for place in places)


def instructions(graph: Graph, index: NodeId) -> int:
    """About how many the node takes."""
    node = graph.nodes[index]
    if node.op in (Op.FLOOR_DIV, Op.MOD) and graph.varies[node.operands[1]]:
        return _OF_A_LONG_DIVISION
    if node.op is Op.RANK:
        return max(len(node.operands) ** 2 // 4, _OF_A_SHORT_RANK)
    return _INSTRUCTIONS.get(node.op, 1)
