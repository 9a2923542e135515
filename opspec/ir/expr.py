"""Writing IR as Python expressions, with the language's rules of promotion."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from opspec.dtypes import dtype_named
from opspec.ir.graph import Graph
from opspec.ir.nodes import INT32, INT64, MAX_SIZE, Node, NodeId, Op, Range, Type
from opspec.ir.passes.simplify import Simplifier

Operand: TypeAlias = "Expr | float"
Rule: TypeAlias = Callable[[NodeId, Node], "NodeId | None"]


@dataclass(frozen=True, slots=True)
class Expr:
    """A node, with the builder that holds it. `==` compares identity; `equals` makes a node."""

    builder: "Builder"
    id: NodeId

    @property
    def node(self) -> Node:
        return self.builder.nodes[self.id]

    @property
    def type(self) -> Type:
        return self.builder.nodes[self.id].type

    @property
    def range(self) -> Range:
        return self.builder.ranges[self.id]

    def __add__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.ADD, self, other)

    def __sub__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.SUB, self, other)

    def __mul__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.MUL, self, other)

    def __floordiv__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.FLOOR_DIV, self, other)

    def __mod__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.MOD, self, other)

    def __lshift__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.SHIFT_LEFT, self, other)

    def __rshift__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.SHIFT_RIGHT, self, other)

    def __and__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.AND, self, other, at_least=Type.BOOL)

    def __or__(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.OR, self, other, at_least=Type.BOOL)

    def __neg__(self) -> "Expr":
        return self.builder.arithmetic(Op.NEG, self)

    def __invert__(self) -> "Expr":
        """Logical not."""
        return self.builder.node(Op.NOT, Type.BOOL, self)

    def __lt__(self, other: Operand) -> "Expr":
        return self.builder.compare(Op.LESS, self, other)

    def __le__(self, other: Operand) -> "Expr":
        return self.builder.compare(Op.LESS_EQUAL, self, other)

    def __gt__(self, other: Operand) -> "Expr":
        return self.builder.compare(Op.LESS, other, self)

    def __ge__(self, other: Operand) -> "Expr":
        return self.builder.compare(Op.LESS_EQUAL, other, self)

    def equals(self, other: Operand) -> "Expr":
        return self.builder.compare(Op.EQUAL, self, other)

    def minimum(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.MIN, self, other)

    def maximum(self, other: Operand) -> "Expr":
        return self.builder.arithmetic(Op.MAX, self, other)

    def clamp(self, low: Operand, high: Operand) -> "Expr":
        return self.maximum(low).minimum(high)

    def ceil_div(self, divisor: Operand) -> "Expr":
        return (self + divisor - 1) // divisor

    def select(self, if_true: Operand, if_false: Operand) -> "Expr":
        a, b = self.builder.promote((if_true, if_false), Type.BOOL)
        return self.builder.node(Op.SELECT, a.type, self, a, b)

    def named(self, label: str) -> "Expr":
        self.builder.labels.setdefault(self.id, label)
        return self


def type_of(value: Operand) -> Type:
    """A literal with a fraction counts as f32 until it meets an f64."""
    if isinstance(value, Expr):
        return value.type
    if isinstance(value, bool):
        return Type.BOOL
    return Type.INT if isinstance(value, int) else Type.F32


def value_type(dtype: str) -> Type:
    """The type that a stored element is read as."""
    if dtype == "bool":
        return Type.BOOL
    if dtype == "float64":
        return Type.F64
    return Type.F32 if dtype_named(dtype).is_float else Type.INT


class Builder(Simplifier):
    def __getitem__(self, index: NodeId) -> Expr:
        return Expr(self, index)

    def node(
        self, op: Op, type: Type, *operands: Expr, name: str = "", number: int = 0, declared: Range | None = None
    ) -> Expr:
        return Expr(self, self.make(Node(op, type, tuple([each.id for each in operands]), name, number, declared)))

    def convert(self, value: Operand, type: Type | None = None) -> Expr:
        """Cast a node, or round a literal once."""
        type = type_of(value) if type is None else type
        if not isinstance(value, Expr):
            return Expr(self, self.number(value, type))
        return value if value.type is type else self.node(Op.CAST, type, value)

    def promote(self, values: Sequence[Operand], at_least: Type) -> list[Expr]:
        highest = max(at_least, *map(type_of, values))
        return [self.convert(value, highest) for value in values]

    def arithmetic(self, op: Op, *values: Operand, at_least: Type = Type.INT, name: str = "") -> Expr:
        operands = self.promote(values, at_least)
        return self.node(op, operands[0].type, *operands, name=name)

    def compare(self, op: Op, a: Operand, b: Operand) -> Expr:
        return self.node(op, Type.BOOL, *self.promote((a, b), Type.INT))

    def all(self, conditions: Iterable[Expr]) -> Expr:
        result = self.convert(True)
        for condition in conditions:
            result &= condition
        return result

    def rounded(self, op: Op, value: Expr) -> Expr:
        if value.type.is_float:
            return self.node(op, Type.INT, value)
        return self.convert(value, Type.INT).clamp(*INT32)

    def stored(self, value: Operand, dtype_name: str) -> Expr:
        """The value as it is read back after a store to the dtype."""
        dtype = dtype_named(dtype_name)
        if not isinstance(value, Expr):
            value = self.convert(value, Type.F64 if isinstance(value, float) or abs(value) >= 2**63 else Type.INT)
        if dtype_name == "bool":
            return value if value.type is Type.BOOL else ~value.equals(0)
        if dtype.is_float:
            wide = self.convert(value, value_type(dtype_name))
            return self.node(Op.NARROW, Type.F32, wide, name=dtype_name) if dtype.size == 2 else wide
        if dtype_name == "int64" and value.type.is_float and not value.range.within(*INT32):
            return self._rounded_to_int64(self.convert(value, Type.F64))
        whole = self.rounded(Op.ROUND, value) if value.type.is_float else self.convert(value, Type.INT)
        return whole.clamp(dtype.lowest, dtype.highest)

    def _rounded_to_int64(self, value: Expr) -> Expr:
        """The roundings stop at int32, so the magnitude is converted 21 bits at a time."""
        size = self.arithmetic(Op.ABS, value)
        rest, whole = (size < 2.0**52).select(size + 2.0**52 - 2.0**52, size), self.convert(0)
        for unit in (2**42, 2**21, 1):
            part = self.rounded(Op.TRUNC, rest * (1 / unit)).clamp(0, 2**21 - 1)
            rest, whole = rest - self.convert(part, Type.F64) * float(unit), whole + part * unit
        negative = (size >= 2.0**63).select(INT64[0], -whole)
        return (value < 0).select(negative, (size >= 2.0**63).select(INT64[1], whole))

    def symbol(self, name: str, low: int, high: int) -> Expr:
        return self.node(Op.SYMBOL, Type.INT, name=name, declared=Range(low, high))

    def variable(self, name: str, high: int = MAX_SIZE - 1, multiple: int = 0) -> Expr:
        return self.node(Op.VARIABLE, Type.INT, name=name, number=multiple, declared=Range(0, high))

    def border(self, rule: str, position: Expr, size: Expr, axis: int) -> Expr:
        return self.node(Op.BORDER, Type.INT, position, size, name=rule, number=axis)

    def copy(self, source: Graph, roots: Iterable[NodeId], rule: Rule | None = None) -> dict[NodeId, NodeId]:
        """Rebuild what the roots need in this graph, and map each old node to its new one.

        The rule sees each old node's index, and that node with its operands rebuilt. It may return a replacement.
        """
        copied: dict[NodeId, NodeId] = {}
        for index in source.cone(roots):
            old = source.nodes[index]
            node = old.with_operands(tuple([copied[operand] for operand in old.operands]))
            replacement = rule(index, node) if rule else None
            copied[index] = self.make(node) if replacement is None else replacement
            if index in source.labels:
                self.labels.setdefault(copied[index], source.labels[index])
        return copied

    def rewrite(self, roots: Sequence[NodeId], rule: Rule) -> list[NodeId]:
        copied = self.copy(self, roots, rule)
        return [copied[root] for root in roots]

    def copy_in_loop(
        self, counter: NodeId, roots: Sequence[NodeId], replacements: dict[NodeId, NodeId]
    ) -> dict[NodeId, NodeId]:
        """Replace in this loop only. An earlier one with the same bounds has the same counter, and must keep it."""

        def rule(index: NodeId, _: Node) -> NodeId | None:
            return replacements.get(index) if counter in self.open_loops[index] else index

        return self.copy(self, roots, rule)

    def substitute(self, roots: Sequence[NodeId], replacements: dict[NodeId, NodeId]) -> list[NodeId]:
        if all(old == new for old, new in replacements.items()):
            return list(roots)
        return self.rewrite(roots, lambda index, _: replacements.get(index))
