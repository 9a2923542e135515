"""IR to C++ statements, one named temporary for each node. The renderer prints and decides nothing."""

import math
from collections.abc import Iterable

import numpy as np

from opspec.codegen.body import Body
from opspec.codegen.emit.c_types import C_TYPES, holding
from opspec.codegen.emit.record import Record
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import Target
from opspec.codegen.lower.late_fetches import in_working_order
from opspec.codegen.memory import Memory, identifier
from opspec.errors import CompilerBug
from opspec.ir.graph import NO_LOOPS
from opspec.ir.nodes import FOLDS, INT32, INT64, ROUNDINGS, Node, NodeId, Op, Type
from opspec.ir.ranges import hull

_LONGEST_UNROLLED = 64  # unrolled whole, two longer loops over one table would keep all of it in registers
_TERMS_IN_FLIGHT = 32
_NAMED = (Op.VARIABLE, Op.HELD)
_WORD_TYPES = {Type.WORD: "u32", Type.WORD2: "Word2", Type.WORD4: "Word4", Type.WORD8: "Word8"}
_FETCHED = {1: "u8", 2: "u16", 4: "u32", 8: "Word2", 16: "Word4"}
_INFIX = {
    Op.ADD: "+",
    Op.SUB: "-",
    Op.MUL: "*",
    Op.DIV: "/",
    Op.AND: "&",
    Op.OR: "|",
    Op.XOR: "^",
    Op.SHIFT_RIGHT: ">>",
    Op.LESS: "<",
    Op.LESS_EQUAL: "<=",
    Op.EQUAL: "==",
}
_INTEGER_TEMPLATES = {
    Op.MIN: "min_of",
    Op.MAX: "max_of",
    Op.ABS: "abs_of",
    Op.SHIFT_LEFT: "shift_left",
    Op.FLOOR_DIV: "floor_divide",
    Op.MOD: "floor_modulo",
    Op.INSIDE: "inside",
}
_FLOAT_TEMPLATES = {Op.MIN: "float_min", Op.MAX: "float_max", Op.MAX_OR_NAN: "max_or_nan"}
_MATH_NAMES = {Op.ABS: "fabs", Op.SQRT: "sqrt", Op.FMA: "fma"}
_PLAIN_CALLS = {
    Op.BIT_LENGTH: "bit_length",
    Op.FRACTION: "fraction",
    Op.ORDER_KEY: "order_key",
    Op.FROM_ORDER_KEY: "from_order_key",
    **{op: f"{op.name.lower()}_to_int" for op in ROUNDINGS},
}


def literal(node: Node) -> str:
    value = node.constant
    if node.type is Type.BOOL:
        return "true" if value else "false"
    if node.type is Type.INT:
        suffix = "" if INT32[0] <= value <= INT32[1] else "LL"
        text = f"{value + 1}{suffix} - 1" if value in (INT32[0], INT64[0]) else f"{value}{suffix}"
    elif math.isfinite(value):
        text = f"{np.float32(value)!s}f" if node.type is Type.F32 else repr(value)
    else:
        bits = 0x7FC00000 if math.isnan(value) else 0x7F800000 | (value < 0) << 31
        text = f"{'' if node.type is Type.F32 else '(f64)'}as_f32({bits:#x}u)"
    return f"({text})" if text.startswith("-") else text


def _is_wrapping(node: Node) -> bool:
    return node.name == Intrinsic.WRAPPING_ADD.function


def render_body(body: Body, memory: Memory, record: Record) -> list[str]:
    return _Renderer(memory, record).body(body)


class _Renderer:
    def __init__(self, memory: Memory, record: Record) -> None:
        self.graph, self.memory, self.record = memory.graph, memory, record
        self.names: dict[NodeId, str] = {}
        self.lines: list[str] = []
        self.loops = NO_LOOPS
        self.count = 0
        # A CPU fits more narrow values in a vector; a GPU would only spend instructions on narrowing them.
        self.is_compact = memory.variant.target is Target.CPU

    def body(self, body: Body) -> list[str]:
        for guard in body.guards:
            self._define([guard, *self._sharing_loops(guard, body)])
            self._line(f"if (!{self._use(guard)}) return false;")
        # Every load comes before the first store, so a pointwise operator may write over its own input.
        self._define(body.roots)
        if body.loop is not None:
            self._open_loop(body.loop, "OPSPEC_VECTORISE " if body.step == 1 else "", body.step)
            self._define(body.operands)
        for effect in body.effects:
            self._line(effect.template.format(*map(self._use, effect.operands)))
        if body.loop is not None:
            self._close_loop(body.loop)
        return self.lines

    def _sharing_loops(self, guard: NodeId, body: Body) -> list[NodeId]:
        """The sums that the guard vouches for, which run in its own loops."""
        graph = self.graph
        folds = graph.find([guard], Op.FOLD_ADD) if graph.varies[guard] else []
        counters = {fold.operands[0] for fold in folds if fold.name == Intrinsic.CAPPED_ADD.function}
        nodes = ((index, graph.nodes[index]) for index in (graph.cone(body.roots) if counters else ()))
        return [index for index, node in nodes if _is_wrapping(node) and node.operands[0] in counters]

    def _line(self, text: str) -> None:
        self.lines.append("    " * (len(self.loops) + 1) + text)

    def _new_name(self, index: NodeId, default: str = "v") -> str:
        self.count += 1
        self.names[index] = f"{identifier(self.graph.labels.get(index, default))}_{self.count}"
        return self.names[index]

    def _use(self, index: NodeId) -> str:
        node = self.graph.nodes[index]
        if node.op is Op.CONST:
            return literal(node)
        if node.op in _NAMED:
            return node.name
        return self.record.scalar(index) if self.graph.is_uniform(index) else self.names[index]

    def _c_type(self, index: NodeId) -> str:
        type = self.graph.nodes[index].type
        return _WORD_TYPES.get(type) or C_TYPES[holding(type, self.graph.ranges[index], self.is_compact)]

    def _define(self, roots: Iterable[NodeId]) -> None:
        """Print what the roots need and the open loops allow. Folds that are ready together share one loop."""
        graph = self.graph
        cone = graph.cone(roots, self.names)
        pending = [i for i in cone if not graph.is_uniform(i) and graph.nodes[i].op not in _NAMED]
        pending = in_working_order(graph, pending, self.memory.variant.target)
        while pending:
            waiting: set[NodeId] = set()
            ready: dict[NodeId, list[NodeId]] = {}
            for index in pending:
                node = graph.nodes[index]
                if not waiting.isdisjoint(node.operands):
                    waiting.add(index)
                elif graph.open_loops[index] <= self.loops and node.op in FOLDS:
                    ready.setdefault(node.operands[0], []).append(index)
                    waiting.add(index)
                elif graph.open_loops[index] <= self.loops:
                    expression = self._expression(index, node)
                    self._line(f"const {self._c_type(index)} {self._new_name(index)} = {expression};")
            for counter, folds in ready.items():
                self._folds(counter, folds)
            pending = [index for index in pending if index in waiting and index not in self.names]

    def _folds(self, counter: NodeId, folds: list[NodeId]) -> None:
        nodes = {index: self.graph.nodes[index] for index in folds}
        for index, node in nodes.items():
            self._line(f"{self._c_type(index)} {self._new_name(index)} = {self._use(node.operands[1])};")
        outside = dict(self.names)
        begin, end = map(self.graph.constant, self.graph.nodes[counter].operands)
        is_long = begin is not None and end is not None and end - begin > _LONGEST_UNROLLED
        pragma = f"OPSPEC_LONG_LOOP({max(_TERMS_IN_FLIGHT // len(folds), 2)}) "
        has_few_taps = self.graph.varies[counter] and any(map(_is_wrapping, nodes.values()))  # as in a resampler
        self._open_loop(counter, pragma if is_long else "OPSPEC_KEEP_LOOP " * has_few_taps)
        self._define(term for node in nodes.values() for term in node.operands[2:])
        for index, node in nodes.items():
            for term in node.operands[2:]:
                step = Node(Op.INTRINSIC if node.name else FOLDS[node.op], node.type, (index, term), node.name)
                self._line(f"{self.names[index]} = {self._expression(index, step)};")
        self._close_loop(counter)
        self.names = outside

    def _open_loop(self, counter: NodeId, pragma: str, step: int = 1) -> None:
        bounds = self.graph.nodes[counter].operands
        begin, end = map(self._use, bounds)
        name = self._new_name(counter, "i")
        advance = f"++{name}" if step == 1 else f"{name} += {step}"
        self._line(f"{pragma}for ({self._width(bounds)} {name} = {begin}; {name} < {end}; {advance}) {{")
        self.loops |= {counter}

    def _close_loop(self, counter: NodeId) -> None:
        self.loops -= {counter}
        self._line("}")

    def _width(self, indices: Iterable[NodeId]) -> str:
        return "i64" if any(self._c_type(index) == "i64" for index in indices) else "i32"

    def _expression(self, index: NodeId, node: Node) -> str:
        if node.op in (Op.PARAM, Op.PICK):
            return f"{self.record.table(node)}[{self._use(node.operands[0])}]"
        operands = [self._use(operand) for operand in node.operands]
        listed = ", ".join(operands)
        match node.op:
            case Op.CAST:
                return f"({self._c_type(index)}){operands[0]}"
            case Op.SELECT:
                return f"{operands[0]} ? {operands[1]} : {operands[2]}"
            case Op.NOT:
                return f"!{operands[0]}"
            case Op.NARROW:
                return f"narrow_to_{node.name}({listed})"
            case Op.PHILOX:
                return f"philox<{node.number}>({listed})"
            case Op.INTRINSIC:
                return f"{node.name}({listed})"
            case Op.OFFSET:
                product = f"(i64){operands[1]}" + ("" if operands[2] == "1" else f" * {operands[2]}")
                return product if operands[0] == "0" else f"{operands[0]} + {product}"
            case Op.ADDRESS:
                return f"address_of({self._pointer(node.name, operands[0])})"
            case Op.FETCH:
                address = self._pointer(node.name, operands[0])
                fetch = f"fetch{self.memory.suffix}<{_FETCHED[node.number]}>({address})"
                return fetch if len(operands) == 1 else f"{operands[1]} ? {fetch} : 0"
        if node.op in _PLAIN_CALLS:
            return f"{_PLAIN_CALLS[node.op]}({listed})"
        if self.graph.nodes[node.operands[0]].type.is_float:
            return self._float_expression(node, operands)
        return self._integer_expression(index, node, operands)

    def _pointer(self, name: str, offset: str) -> str:
        if name in self.memory.shared:
            return f"(const u8*){self.memory.shared[name]} + (u32){offset}"
        return f"buffers.{self.memory.members[name]} + {offset}" if name else f"pointer_to({offset})"

    def _float_expression(self, node: Node, operands: list[str]) -> str:
        if node.op in _INFIX:
            return f" {_INFIX[node.op]} ".join(operands)
        if node.op is Op.NEG:
            return f"-{operands[0]}"
        if node.op in _FLOAT_TEMPLATES:
            return f"{_FLOAT_TEMPLATES[node.op]}({', '.join(operands)})"
        if node.op is Op.MATH:
            return f"{'(f32)' * (node.type is Type.F32)}same_{node.name}({', '.join(operands)})"
        return f"OPSPEC_MATH({_MATH_NAMES[node.op]}{'f' if node.type is Type.F32 else ''})({', '.join(operands)})"

    def _integer_expression(self, index: NodeId, node: Node, operands: list[str]) -> str:
        ranges = [self.graph.ranges[operand] for operand in node.operands]
        shifts_far = node.op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT) and ranges[1].high > 31
        width = "i64" if shifts_far else self._width([index, *node.operands])
        widened = operands[0] if self._width(node.operands[:1]) == width else f"(i64){operands[0]}"
        if node.op in (Op.FLOOR_DIV, Op.MOD) and ranges[0].low >= 0 and ranges[1].low > 0:
            unsigned = width.replace("i", "u")
            return f"({unsigned}){operands[0]} {'%' if node.op is Op.MOD else '/'} ({unsigned}){operands[1]}"
        if node.op in (Op.MIN, Op.MAX) and self.is_compact:
            width = C_TYPES[holding(Type.INT, hull(ranges), compact=True)]
        if node.op in _INFIX:
            return f"{widened} {_INFIX[node.op]} {operands[1]}"
        if node.op is Op.NEG:
            return f"-{widened}"
        if node.op is Op.BORDER or node.op in _INTEGER_TEMPLATES:
            return f"{_INTEGER_TEMPLATES.get(node.op, node.name)}<{width}>({', '.join(operands)})"
        raise CompilerBug(f"{node.op.name} reached the renderer")
