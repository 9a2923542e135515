"""Values that are known before a launch, as code for the core's register machine (`core/machine.cpp`).

A register holds an integer, a truth as 0 or 1, or a double's bits. A float32 is held as the double that equals it.
"""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from opspec.codegen.kernel import SHARED, STAGE
from opspec.errors import CompilerBug
from opspec.ir.graph import NO_LOOPS, Graph
from opspec.ir.nodes import FOLDS, INT64, Node, NodeId, Op, Type
from opspec.ir.program import BATCH, PLACE
from opspec.plan.writer import Writer

Register = int
_SIGN_BIT, _ALL_BUT_THE_SIGN = INT64

_ON_INTEGERS = {
    Op.ADD: "add",
    Op.SUB: "subtract",
    Op.MUL: "multiply",
    Op.FLOOR_DIV: "floor_divide",
    Op.MOD: "modulo",
    Op.SHIFT_LEFT: "shift_left",
    Op.SHIFT_RIGHT: "shift_right",
    Op.AND: "and",
    Op.OR: "or",
    Op.XOR: "xor",
    Op.MIN: "minimum",
    Op.MAX: "maximum",
    Op.MAX_OR_NAN: "maximum",
    Op.LESS: "less",
    Op.LESS_EQUAL: "less_equal",
    Op.EQUAL: "equal",
    Op.SELECT: "select",
    Op.PICK: "pick",
    Op.RANK: "rank",
    Op.BIT_LENGTH: "bit_length",
    Op.FROM_ORDER_KEY: "from_order_key",
}
_EXACT_ON_FLOATS = {
    Op.MIN: "real_minimum",
    Op.MAX: "real_maximum",
    Op.MAX_OR_NAN: "maximum_or_nan",
    Op.LESS: "real_less",
    Op.LESS_EQUAL: "real_less_equal",
    Op.EQUAL: "real_equal",
    Op.RANK: "real_rank",
    Op.ROUND: "round",
    Op.FLOOR: "floor",
    Op.CEIL: "ceil",
    Op.TRUNC: "trunc",
    Op.ORDER_KEY: "order_key",
}
# A double has over twice a float32's digits, so rounding these twice gives what rounding once would.
_ROUNDED_ON_FLOATS = {
    Op.ADD: "real_add",
    Op.SUB: "real_subtract",
    Op.MUL: "real_multiply",
    Op.DIV: "real_divide",
    Op.SQRT: "sqrt",
    Op.FRACTION: "fraction",
}


@dataclass(frozen=True)
class Scope:
    """The place of each thing that code can name. Only a kernel's prologue has the buffers of a launch."""

    inputs: Mapping[str, int]
    params: Mapping[str, int]
    launch_buffers: Mapping[str, int] = field(default_factory=dict)


@dataclass
class _Instruction:
    name: str
    target: Register
    operands: list[Register]
    number: int = 0


class Code:
    def __init__(self, graph: Graph, scope: Scope) -> None:
        self._graph, self._scope = graph, scope
        self._registers: list[int] = []  # as they start
        self._constants: dict[int, Register] = {}
        self._inputs: dict[tuple[str, tuple[int, ...]], Register] = {}
        self._instructions: list[_Instruction] = []
        self._known: ChainMap[NodeId, Register] = ChainMap()
        self._blocks: dict[tuple[str, Register, tuple[Register, ...]], Register] = {}
        self._results: dict[Register, int] = {}

    def result(self, index: NodeId) -> int:
        """Have the code compute a node, and return its place among the results."""
        self._compute([index], NO_LOOPS)
        return self._results.setdefault(self._known[index], len(self._results))

    def write(self, writer: Writer) -> None:
        writer.word_list(self._registers)
        for (source, places), target in writer.listing(self._inputs.items()):
            writer.texts(source)
            writer.words(target, *places)
        for instruction in writer.listing(self._instructions):
            writer.texts(instruction.name)
            writer.words(instruction.target, instruction.number)
            writer.word_list(instruction.operands)
        writer.word_list(self._results)

    def _compute(self, roots: Iterable[NodeId], loops: frozenset[NodeId]) -> None:
        for index in self._graph.cone(roots, self._known):
            if self._graph.open_loops[index] <= loops:
                node = self._graph.nodes[index]
                self._known[index] = self._loop(node, loops) if node.op in FOLDS else self._node(node)

    def _loop(self, fold: Node, loops: frozenset[NodeId]) -> Register:
        counter, initial, *terms = fold.operands
        begin, end = (self._known[bound] for bound in self._graph.nodes[counter].operands)
        turn = self._register()
        total = self._apply("loop", begin, end, self._known[initial], turn)
        start = len(self._instructions)
        self._known = self._known.new_child({counter: turn})
        self._compute(terms, loops | {counter})
        combined = total
        for term in terms:
            combined = self._operation(Node(FOLDS[fold.op], fold.type), fold.type, [combined, self._known[term]])
        self._known, self._blocks = self._known.parents, {}
        loop = self._instructions[start - 1]
        loop.operands.append(combined)
        loop.number = len(self._instructions) - start
        return total

    def _node(self, node: Node) -> Register:
        if node.op is Op.CONST:
            return self._constant(node.number)
        if node.op is Op.SYMBOL:
            return self._symbol(node.name)
        if node.op is Op.PARAM:
            return self._param(node)
        operands = [self._known[operand] for operand in node.operands]
        if node.op is Op.PHILOX:
            return self._philox(node.number, *operands)
        if node.op in (Op.FLOOR_DIV, Op.MOD):
            divisor = int(self._graph.constant(node.operands[1]) or 0)
            if divisor > 0 and divisor.bit_count() == 1:  # a division takes as long as twenty other instructions
                if node.op is Op.MOD:
                    return self._apply("and", operands[0], self._constant(divisor - 1))
                return self._apply("shift_right", operands[0], self._constant(divisor.bit_length() - 1))
        return self._operation(node, self._graph.nodes[node.operands[0]].type, operands)

    def _philox(self, word: int, key: Register, *counters: Register) -> Register:
        """The machine takes and gives the words in pairs."""
        mask, half = self._constant(2**32 - 1), self._constant(32)
        name = "philox_low" if word < 2 else "philox_high"
        if (name, key, counters) not in self._blocks:
            pairs = (
                self._apply("or", self._apply("and", low, mask), self._apply("shift_left", high, half))
                for low, high in (counters[:2], counters[2:])
            )
            self._blocks[name, key, counters] = self._apply(name, key, *pairs)
        pair = self._blocks[name, key, counters]
        return self._apply("and", self._apply("shift_right", pair, half) if word % 2 else pair, mask)

    def _symbol(self, name: str) -> Register:
        owner, _, attribute = name.rpartition(":")
        if owner == STAGE:
            return self._input(f"launch_{attribute}")
        if owner == BATCH:
            return self._input("batch")
        if owner in (PLACE, SHARED):
            return self._input("place" if owner == PLACE else "shared", int(attribute))
        is_size = attribute in ("height", "width", "channels", "rows", "count")
        return self._input(attribute, self._scope.inputs[owner] if is_size else self._scope.launch_buffers[owner])

    def _param(self, node: Node) -> Register:
        place, element = self._scope.params[node.name], self._graph.constant(node.operands[0])
        if element is not None:
            return self._input("param", place, int(element))
        # The first element tells the machine whether the param varies between samples.
        return self._apply("element", self._known[node.operands[0]], self._input("param", place, 0), number=place)

    def _operation(self, node: Node, operand_type: Type, operands: list[Register]) -> Register:
        if node.op is Op.CAST:
            return self._cast(operands[0], operand_type, node.type)
        if operand_type.is_float:
            return self._on_floats(node, operands)
        return self._on_integers(node, operands)

    def _cast(self, value: Register, source: Type, target: Type) -> Register:
        if target is Type.BOOL:
            is_zero = self._apply("real_equal" if source.is_float else "equal", value, self._constant(0))
            return self._apply("equal", is_zero, self._constant(0))
        if source.is_float:
            return self._rounded(value, target) if target.is_float else self._apply("trunc", value)
        if target is Type.INT:
            return value
        return self._apply("int_to_float32" if target is Type.F32 else "int_to_float64", value)

    def _on_integers(self, node: Node, operands: list[Register]) -> Register:
        first, zero = operands[0], self._constant(0)
        match node.op:
            case Op.NEG:
                return self._apply("subtract", zero, first)
            case Op.ABS:
                return self._apply("maximum", first, self._apply("subtract", zero, first))
            case Op.NOT:
                return self._apply("equal", first, zero)
            case Op.INSIDE:
                return self._apply("and", self._apply("less_equal", zero, first), self._apply("less", *operands))
            case Op.BORDER:
                return self._border(node.name, *operands)
        return self._apply(_named(_ON_INTEGERS, node), *operands, number=node.number)

    def _on_floats(self, node: Node, operands: list[Register]) -> Register:
        match node.op:
            case Op.NEG:
                return self._apply("xor", operands[0], self._constant(_SIGN_BIT))
            case Op.ABS:
                return self._apply("and", operands[0], self._constant(_ALL_BUT_THE_SIGN))
            case Op.NARROW:
                return self._apply(f"to_{node.name}", *operands)
            case Op.FMA:
                return self._apply("fma_float32" if node.type is Type.F32 else "fma_float64", *operands)
            case Op.MATH:
                return self._rounded(self._apply(node.name, *operands), node.type)
        if node.op in _ROUNDED_ON_FLOATS:
            return self._rounded(self._apply(_ROUNDED_ON_FLOATS[node.op], *operands), node.type)
        return self._apply(_named(_EXACT_ON_FLOATS, node), *operands, number=node.number)

    def _border(self, rule: str, position: Register, size: Register) -> Register:
        if rule == "wrap":
            return self._apply("modulo", position, size)
        one = self._constant(1)
        last = self._apply("subtract", size, one)
        if rule == "replicate":
            return self._apply("maximum", self._apply("minimum", position, last), self._constant(0))
        if rule == "reflect":
            period = self._apply("add", size, size)
            mirror = self._apply("subtract", period, one)
        else:
            period = mirror = self._apply("maximum", self._apply("add", last, last), one)
        phase = self._apply("modulo", position, period)
        return self._apply("minimum", phase, self._apply("subtract", mirror, phase))

    def _rounded(self, value: Register, type: Type) -> Register:
        return self._apply("to_float32", value) if type is Type.F32 else value

    def _apply(self, name: str, *operands: Register, number: int = 0) -> Register:
        self._instructions.append(_Instruction(name, self._register(), list(operands), number))
        return self._instructions[-1].target

    def _constant(self, word: int) -> Register:
        if word not in self._constants:
            self._constants[word] = self._register(word)
        return self._constants[word]

    def _input(self, source: str, *places: int) -> Register:
        if (source, places) not in self._inputs:
            self._inputs[source, places] = self._register()
        return self._inputs[source, places]

    def _register(self, word: int = 0) -> Register:
        self._registers.append(word)
        return len(self._registers) - 1


def _named(names: Mapping[Op, str], node: Node) -> str:
    if node.op not in names:
        raise CompilerBug(f"the core cannot compute {node.op.name} of type {node.type.name}")
    return names[node.op]
