"""What there is to reach in a program, and whether an evaluation reached it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.ir.graph import Graph
from opspec.ir.nodes import FOLDS, ROUNDINGS, Node, NodeId, Op, Type
from opspec.ir.program import Program, Stage

Path = frozenset[tuple[NodeId, bool]]
"""The conditions under which a value is used at all."""

_LONGEST_TABLE = 128
_CAN_HIDE_A_BRANCH = (Op.FLOOR_DIV, Op.SHIFT_RIGHT, Op.AND, Op.MUL, *ROUNDINGS)
_SIGNS = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.FLOOR_DIV: "//", Op.MOD: "%", Op.SHIFT_LEFT: "<<"}
_SIGNS |= {
    Op.SHIFT_RIGHT: ">>",
    Op.AND: "&",
    Op.OR: "|",
    Op.XOR: "^",
    Op.LESS: "<",
    Op.LESS_EQUAL: "<=",
    Op.EQUAL: "==",
}


class Kind(Enum):
    BRANCH = "branch"  # the node is something other than `usual`
    CLAMP = "clamp"  # the node is something other than its operand at the place `usual`


@dataclass(frozen=True)
class Goal:
    """`key` is equal for the same code at another tap, channel or configuration."""

    node: NodeId
    kind: Kind
    usual: int
    path: Path
    stage: int
    key: int

    def is_met(self, graph: Graph, values: Mapping[NodeId, Array]) -> bool:
        if self.node not in values or any(condition not in values for condition, _ in self.path):
            return False
        value = values[self.node]
        usual = self.usual if self.kind is Kind.BRANCH else values[graph.nodes[self.node].operands[self.usual]]
        met = (value != usual) & (usual == usual)  # what NaN does to a clamp is not its purpose
        for condition, holds in self.path:
            met = met & (values[condition] == holds)
        return bool(np.any(met))

    def could_hide_a_case(self, graph: Graph) -> bool:
        """A bound that floats never pass is mostly a safeguard. An equality, or a test of integers or pixels, isn't."""
        node, cone = graph.nodes[self.node], [graph.nodes[index] for index in graph.cone([self.node])]
        is_integer = not any(each.type.is_float for each in cone)
        if self.kind is Kind.CLAMP and node.op in (Op.AND, Op.MOD):
            return True  # wrapping around is no safeguard
        is_plain = not any(each.op in FOLDS or each.name.startswith("<") for each in cone)
        if self.kind is Kind.CLAMP or node.type is not Type.BOOL:
            return is_integer and is_plain
        is_window = any(graph.nodes[operand].op is Op.ABS for operand in node.operands)
        return (
            is_integer or is_window or (is_plain and graph.reads[self.node]) or node.op not in (Op.LESS, Op.LESS_EQUAL)
        )

    def describe(self, graph: Graph) -> str:
        node, text = graph.nodes[self.node], _text(graph, self.node, 3, is_root=True)
        if self.kind is Kind.CLAMP:
            return f"`{text}` is always `{_text(graph, node.operands[self.usual], 2)}`"
        return f"`{text}` is always {str(bool(self.usual)).lower() if node.type is Type.BOOL else self.usual}"


def goals_of(program: Program) -> list[Goal]:
    """One for each key, those nearest to the result first."""
    graph = program.graph
    found: dict[int, Goal] = {}
    shapes: dict[NodeId, int] = {}
    for number, stage in enumerate(program.stages):
        order = graph.cone(stage.values)
        added = {*_saturations(program, stage), *_safeguards_of_rows(program, order), *_window_extremes(graph, order)}
        added |= {index for index in order if _is_significand_mask(graph, index)}
        for index in order:
            shapes[index] = _shape(graph.nodes[index], shapes)
        for index, path in _paths(graph, stage, order):
            context = frozenset((shapes[condition], holds) for condition, holds in path)
            for kind, usual in _aims(graph, index) if index not in added else ():
                key = hash((shapes[index], kind is Kind.BRANCH, usual, context))
                found.setdefault(key, Goal(index, kind, usual, path, number, key))
    return list(found.values())


def _shape(node: Node, shapes: dict[NodeId, int]) -> int:
    if node.op in (Op.LOAD, Op.PARAM):
        return hash((node.op, node.type, node.name, node.declared))
    return hash((node.op, node.type, node.name, str(node.number), *map(shapes.__getitem__, node.operands)))


def _saturations(program: Program, stage: Stage) -> Iterator[NodeId]:
    """The clamps that a store adds."""
    graph = program.graph
    for name, values in stage.stores.items():
        dtype = dtype_named(program.buffers[name].dtype)
        for index in values:
            while graph.nodes[index].op in (Op.MIN, Op.MAX):
                clamped, limit = graph.nodes[index].operands
                if graph.constant(limit) not in (dtype.lowest, dtype.highest):
                    break
                yield index
                index = clamped


def _safeguards_of_rows(program: Program, order: list[NodeId]) -> set[NodeId]:
    """The clamps that reading a param of any length adds: of the row's index, and of the value to its bounds."""
    graph, found = program.graph, set()
    slots = {name: slot for name, slot in program.params.items() if slot.has_any_rows}
    last_rows = {(program.row_count(name) - 1).id for name in slots}
    limits: dict[NodeId, tuple[float, ...]] = {}
    for index in order:
        node = graph.nodes[index]
        if node.op is Op.LOAD and node.name in slots:
            limits[index] = slots[node.name].bounds[:2]
        elif node.op is Op.MIN and not last_rows.isdisjoint(node.operands):
            limits[index] = (0,)
            found.add(index)
        elif node.op in (Op.MIN, Op.MAX) and graph.constant(node.operands[1]) in limits.get(node.operands[0], ()):
            limits[index] = limits[node.operands[0]]
            found.add(index)
    return found


def _window_extremes(graph: Graph, order: list[NodeId]) -> set[NodeId]:
    """The least or greatest of three loaded values or more is no clamp, and a wide window has thousands."""
    values, extremes = set[NodeId](), set[NodeId]()
    for index in order:
        node = graph.nodes[index]
        is_bordered = node.op is Op.SELECT and node.operands[1] in values and not graph.reads[node.operands[0]]
        if node.op is Op.LOAD or (is_bordered and graph.constant(node.operands[2]) is not None):
            values.add(index)
        elif node.op in (Op.MIN, Op.MAX, Op.MAX_OR_NAN) and values.issuperset(node.operands):
            values.add(index)
            extremes.add(index)
    return {index for index in extremes if not extremes.isdisjoint(graph.nodes[index].operands)}


def _is_significand_mask(graph: Graph, index: NodeId) -> bool:
    """A number that was shifted by its own length has a known one. The mask only tells the compiler so."""
    node = graph.nodes[index]
    if node.op is not Op.AND or graph.nodes[node.operands[0]].op is not Op.SHIFT_LEFT:
        return False
    shifted, count = graph.nodes[node.operands[0]].operands
    return any(length.operands == (shifted,) for length in graph.find([count], Op.BIT_LENGTH))


def _paths(graph: Graph, stage: Stage, order: list[NodeId]) -> Iterator[tuple[NodeId, Path]]:
    paths: dict[NodeId, Path] = dict.fromkeys(stage.values, frozenset())
    for index in reversed(order):
        if index not in paths:
            continue
        node, path = graph.nodes[index], paths[index]
        yield index, path
        is_lookup = node.op is Op.PICK and len(node.operands) > _LONGEST_TABLE  # its entries are all one expression
        for place, operand in enumerate(node.operands[:1] if is_lookup else node.operands):
            is_arm = node.op is Op.SELECT and place > 0
            own = path | {(node.operands[0], place == 1)} if is_arm else path
            if own:  # a condition's values are at hand only beside those of its own loop
                own = frozenset(each for each in own if graph.open_loops[each[0]] == graph.open_loops[operand])
            paths[operand] = paths[operand] & own if operand in paths else own


def _aims(graph: Graph, index: NodeId) -> Iterator[tuple[Kind, int]]:
    node, (low, high, _) = graph.nodes[index], graph.ranges[index]
    has_constant = any(graph.constant(operand) is not None for operand in node.operands)
    if not node.operands or low == high or node.op in (Op.INSIDE, Op.NOT, Op.PARAM):
        return
    if node.type is Type.BOOL:
        yield from ((Kind.BRANCH, usual) for usual in (0, 1))
    elif node.op in (Op.MIN, Op.MAX):
        yield from ((Kind.CLAMP, place) for place in (0, 1))
    elif node.op in (Op.MOD, Op.ABS) or (node.op in (Op.AND, Op.BORDER) and has_constant):
        yield Kind.CLAMP, 0
    if node.type is Type.INT and node.op in _CAN_HIDE_A_BRANCH and not (node.op is Op.MUL and has_constant):
        ends = {0} if high - low > 1 else {low, high}
        yield from ((Kind.BRANCH, int(end)) for end in sorted(ends) if low <= end <= high)


def _text(graph: Graph, index: NodeId, depth: int, is_root: bool = False) -> str:
    node = graph.nodes[index]
    if node.op is Op.CONST:
        return f"{node.constant:.10g}"
    if index in graph.labels and not is_root:
        return graph.labels[index]
    if node.op in (Op.SYMBOL, Op.VARIABLE, Op.PARAM, Op.LOAD):
        return "table" if node.name.startswith("<") else node.name.replace(":", ".")
    if node.op is Op.CAST:
        return _text(graph, node.operands[0], depth)
    if depth == 0:
        return "..."
    operands = [_text(graph, operand, depth - 1) for operand in node.operands[:3]]
    if node.op not in _SIGNS:
        return f"{node.op.name.lower()}({', '.join(operands)})"
    joined = f" {_SIGNS[node.op]} ".join(operands)
    return joined if is_root else f"({joined})"
