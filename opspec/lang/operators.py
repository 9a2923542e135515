"""The language's operators, on compile-time and run-time values alike."""

import ast
import math
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from opspec.ir.expr import Expr, Operand, type_of
from opspec.ir.nodes import FOLDS, INT64, MAX_SIZE, Op, Type
from opspec.ir.program import Program
from opspec.lang.values import (
    Accumulator,
    BudgetExceeded,
    Channels,
    Guarded,
    Image,
    LangError,
    NeedsChannelCount,
    Rows,
    Table,
    Value,
    as_items,
    describe,
    integer,
    number,
    plain,
    vector,
)

MAX_STEPS = 200_000
MAX_NODES = 40_000
MAX_CONSTANT_BITS = 128

BINARY_OPS: dict[type[ast.operator], Op] = {
    ast.Add: Op.ADD,
    ast.Sub: Op.SUB,
    ast.Mult: Op.MUL,
    ast.Div: Op.DIV,
    ast.FloorDiv: Op.FLOOR_DIV,
    ast.Mod: Op.MOD,
    ast.LShift: Op.SHIFT_LEFT,
    ast.RShift: Op.SHIFT_RIGHT,
    ast.BitAnd: Op.AND,
    ast.BitOr: Op.OR,
    ast.BitXor: Op.XOR,
}
_PYTHON_BINARY: dict[Op, Callable[[Any, Any], float]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: operator.truediv,
    Op.FLOOR_DIV: lambda a, b: a // b if b else 0,
    Op.MOD: lambda a, b: a % b if b else 0,
    Op.SHIFT_LEFT: lambda a, b: a << min(max(b, 0), MAX_CONSTANT_BITS + 1),
    Op.SHIFT_RIGHT: lambda a, b: a >> max(b, 0),
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.MIN: lambda a, b: a if a < b or b != b or (a == b and math.copysign(1, a) < 0) else b,
    Op.MAX: lambda a, b: a if a > b or b != b or (a == b and math.copysign(1, b) < 0) else b,
}
_ORDERINGS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_BITWISE = (Op.AND, Op.OR, Op.XOR)
_SHIFTS = (Op.SHIFT_LEFT, Op.SHIFT_RIGHT)
_LOWEST_TYPES = {Op.DIV: Type.F32, **dict.fromkeys(_BITWISE, Type.BOOL)}


class Operators:
    """Applies operators element by element, and keeps the budget of one operator's lowering."""

    def __init__(self, program: Program) -> None:
        self.program, self.graph = program, program.graph
        self.clamped_indices = 0  # so far, that would mean something else if they were known at compile time
        self.start_budget()

    def start_budget(self) -> None:
        self.steps, self._first_node = 0, len(self.graph.nodes)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS or len(self.graph.nodes) - self._first_node > MAX_NODES:
            message = f"the semantics take more than {MAX_STEPS:,} steps or {MAX_NODES:,} nodes to lower"
            raise BudgetExceeded(message, "shorten its loops, or pass them straight to `sum`, `min` or `max`", "E201")

    def each(self, function: Callable[..., Value], *values: Value) -> Value:
        """Apply a function of scalars element by element. Scalars and one-element vectors broadcast."""
        operands = [plain(value) for value in values]
        lengths = {len(operand) for operand in operands if isinstance(operand, tuple)}
        is_open = any(isinstance(operand, Channels) for operand in operands)
        if is_open and lengths - {1}:
            raise NeedsChannelCount
        if is_open:
            elements = (each.each if isinstance(each, Channels) else _element(each, 0) for each in operands)
            return Channels(number(function(*elements)))
        if not lengths:
            self.spend()
            return function(*operands)
        if len(lengths - {1}) > 1:
            shown = " and ".join(map(str, sorted(lengths - {1})))
            raise LangError(f"vectors of lengths {shown} cannot be combined", "slice one of them, as in `p[:3]`")
        count = next(iter(lengths - {1}), 1)
        self.spend(2)
        return tuple(self.each(function, *(_element(operand, i) for operand in operands)) for i in range(count))

    def binary(self, op: Op, a: Value, b: Value) -> Value:
        if isinstance(b, Accumulator) and op in (Op.ADD, Op.MIN, Op.MAX):
            a, b = b, a
        if isinstance(a, Accumulator) and op is Op.SUB:
            return a.extended(Op.ADD, self.negate(b))
        if isinstance(a, Accumulator) and op in (Op.ADD, Op.MIN, Op.MAX):
            return a.extended(op, self.each(number, b))
        return self.each(lambda p, q: self._binary(op, number(p), number(q)), a, b)

    def _binary(self, op: Op, a: Operand, b: Operand) -> Operand:
        is_static = not isinstance(a, Expr) and not isinstance(b, Expr)
        if op in _BITWISE or op in _SHIFTS:
            a, b = (integer(operand, "an operand of a bit operator") for operand in (a, b))
        if is_static:
            return as_python(_PYTHON_BINARY[op], a, b)
        highest = max(type_of(a), type_of(b))
        if op in (Op.FLOOR_DIV, Op.MOD) and highest.is_float:
            return self._divided(op, *self.graph.promote((a, b), highest))
        if op is Op.ADD and self._is_seed(b):
            a, b = b, a
        if op in (Op.ADD, Op.SUB) and highest is Type.INT and isinstance(a, Expr) and self._is_seed(a):
            return _wrapping_sum(op, a, self.graph.convert(b, Type.INT))
        if op in _SHIFTS:
            b = b.clamp(0, 63) if isinstance(b, Expr) else min(max(b, 0), 63)
        if op is Op.SUB and isinstance(a, Expr) and a.type.is_float and b == self.graph.rounded(Op.FLOOR, a):
            return self.graph.node(Op.FRACTION, a.type, a)
        return self.graph.arithmetic(op, a, b, at_least=_LOWEST_TYPES.get(op, Type.INT))

    def _divided(self, op: Op, a: Expr, b: Expr) -> Expr:
        """As in Python, `//` of floats is a float, and `%` has the divisor's sign."""
        rest = self.graph.arithmetic(Op.MATH, a, b, name="real_modulo")
        if op is Op.MOD:
            return rest
        nearly_whole = self.graph.arithmetic(Op.DIV, a - rest, b)
        fraction = self.graph.node(Op.FRACTION, a.type, nearly_whole)
        return nearly_whole - fraction + (fraction > 0.5)

    def _is_seed(self, value: Operand) -> bool:
        if not isinstance(value, Expr) or value.range[:2] != INT64:
            return False
        slots = (self.program.params.get(name) for name in self.program.arguments_of([value.id]))
        return any(slot and slot.kind == "seed" for slot in slots)

    def power(self, base: Value, exponent: Value) -> Value:
        return self.each(lambda p, q: self._power(number(p), number(q)), base, exponent)

    def _power(self, base: Operand, exponent: Operand) -> Operand:
        if isinstance(exponent, Expr) or (isinstance(base, Expr) and not 0 <= exponent < math.inf):
            return self.graph.arithmetic(Op.MATH, base, exponent, at_least=Type.F32, name="pow")
        if not isinstance(base, Expr):
            if isinstance(base, int) and isinstance(exponent, int) and abs(base) > 1:
                exponent = min(exponent, MAX_CONSTANT_BITS + 1)  # too large either way, and quick to compute
            return as_python(operator.pow, base, exponent)
        if exponent != int(exponent):
            return self.graph.arithmetic(Op.MATH, base, exponent, at_least=Type.F32, name="pow")
        self.spend(int(exponent))
        factor = self.graph.convert(base, max(base.type, type_of(exponent), Type.INT))
        return reduce(Expr.__mul__, [factor] * int(exponent), self.graph.convert(1, factor.type))

    def negate(self, value: Value) -> Value:
        return self.each(lambda item: -number(item), value)

    def truth(self, value: Value) -> "Expr | bool":
        """A scalar as a condition. It is a Python bool wherever it is decided at compile time."""
        if isinstance(value, str):
            return bool(value)
        scalar = number(value)
        if not isinstance(scalar, Expr):
            return bool(scalar)
        return scalar if scalar.type is Type.BOOL else ~scalar.equals(0)

    def logical_not(self, value: Value) -> Value:
        def invert(item: Value) -> Value:
            condition = self.truth(item)
            return ~condition if isinstance(condition, Expr) else not condition

        return self.each(invert, value)

    def logical(self, op: Op, a: Value, b: Value) -> Value:
        """`and` and `or` give one of their operands, as in Python."""

        def combine(p: Value, q: Value) -> Value:
            if isinstance(p, Expr) and type_of(p) is type_of(number(q)) is Type.BOOL:
                return self._binary(op, p, number(q))
            return self._select(p, q, p) if op is Op.AND else self._select(p, p, q)

        return self.each(combine, a, b)

    def compare(self, op: ast.cmpop, a: Value, b: Value) -> Value:
        if isinstance(op, ast.NotEq | ast.NotIn):
            return self.logical_not(self.compare(ast.Eq() if isinstance(op, ast.NotEq) else ast.In(), a, b))
        if isinstance(op, ast.In):
            found: Value = False
            for item in vector(b):
                found = self.logical(Op.OR, found, self.compare(ast.Eq(), a, item))
            return found
        if isinstance(op, ast.Eq):
            return self.each(self._equals, a, b)
        return self.each(lambda p, q: _ORDERINGS[type(op)](number(p), number(q)), a, b)

    def _equals(self, a: Value, b: Value) -> Value:
        if isinstance(a, Expr) or isinstance(b, Expr):
            return self.graph.compare(Op.EQUAL, number(a), number(b))
        return a == b if isinstance(a, str) or isinstance(b, str) else number(a) == number(b)

    def select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if if_true is if_false and not isinstance(plain(condition), tuple):
            return if_true
        if isinstance(if_true, Accumulator) and isinstance(if_false, Accumulator):
            return self._merge_accumulators(self.graph.convert(self.truth(condition)), if_true, if_false)
        return self.each(self._select, condition, if_true, if_false)

    def _select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        decided = self.truth(condition)
        if not isinstance(decided, Expr):
            return if_true if decided else if_false
        return decided.select(number(if_true), number(if_false))

    def _merge_accumulators(self, condition: Expr, a: Accumulator, b: Accumulator) -> Accumulator:
        if a.name != b.name:
            raise a.misuse()
        common = min(len(a.terms), len(b.terms))
        shared = next((place for place in range(common) if a.terms[place] is not b.terms[place]), common)
        merged = replace(a, terms=a.terms[:shared])
        for branch, taken in ((a, condition), (b, ~condition)):
            if branch.op is not None:
                merged = merged.extended(branch.op, *(Guarded(taken, term) for term in branch.terms[shared:]))
        return merged

    def subscript(self, target: Value, indices: list["Value | slice"]) -> Value:
        if isinstance(target, Image) and len(indices) >= 2:
            row, column = (self._position(index) for index in indices[:2])
            target, indices = target.pixel(row, column), indices[2:]
            self.spend(len(as_items(target)))
        elif len(indices) == 2 and isinstance(target, tuple) and all(isinstance(each, Expr) for each in target):
            hint = "an image chosen at run time is only its pixel: read both images, then choose"
            raise LangError(f"{describe(target)} takes one index, not two", hint)
        for index in indices:
            if isinstance(index, slice):
                target = vector(target)[index]
                self.spend(len(target) // 64)
            elif isinstance(target, Table):
                target = self._table_entry(replace(target, indices=(*target.indices, index)))
            elif isinstance(target, Rows):
                place = integer(index, "an index")
                target = target.row(
                    target.count + place
                    if isinstance(place, int) and place < 0
                    else self.graph.convert(place, Type.INT)
                )
            elif isinstance(pixel := plain(target), Channels):
                target = self.each(partial(self.channel, pixel), index)
            else:
                target = self.item(vector(target), index)
        return target

    def channel(self, pixel: Channels, index: Value) -> Operand:
        graph, count, place = self.graph, self.program.channel_count, integer(index, "an index")
        if isinstance(place, int) and not -count.range.low <= place < count.range.low:
            raise NeedsChannelCount
        chosen = graph.convert(count + place if isinstance(place, int) and place < 0 else place, Type.INT)
        if not isinstance(pixel.each, Expr):
            return pixel.each
        if any(fold.operands[0] in graph.open_loops[chosen.id] for fold in graph.find([pixel.each.id], *FOLDS)):
            raise NeedsChannelCount  # its own loop would capture the counter
        is_counter = chosen.node.op is Op.INDEX and chosen.node.operands == (graph.number(0), count.id)
        if not is_counter and chosen != self.program.channel:
            chosen = chosen.minimum(count - 1).maximum(0)
        return graph[graph.substitute([pixel.each.id], {self.program.channel.id: chosen.id})[0]]

    def _position(self, index: "Value | slice") -> Expr:
        if isinstance(index, slice):
            raise LangError("an image cannot be sliced by rows or columns", "read each pixel in a comprehension")
        return self.graph.convert(integer(index, "a row or column"), Type.INT)

    def item(self, items: tuple[Value, ...], index: Value) -> Value:
        """Compile-time indices follow Python, run-time ones are clamped, and a vector of them gives a vector."""
        return self.each(lambda place: self._item(items, integer(place, "an index")), index)

    def _item(self, items: tuple[Value, ...], place: "Expr | int") -> Value:
        if not items or (isinstance(place, int) and not -len(items) <= place < len(items)):
            shown = "an index" if isinstance(place, Expr) else f"index {place}"
            raise LangError(f"{shown} is outside {describe(items)}", "check the channel counts under `support`")
        if isinstance(place, int):
            return items[place]
        clamped = self.graph.convert(place, Type.INT).clamp(0, len(items) - 1)
        self._note_index(place, len(items))

        def pick(*choices: Value) -> Value:
            self.spend(len(choices) // 4)
            promoted = self.graph.promote([number(choice) for choice in choices], Type.BOOL)
            return self.graph.node(Op.PICK, promoted[0].type, clamped, *promoted)

        return self.each(pick, *items)

    def _note_index(self, place: "Expr | int", length: int) -> None:
        if isinstance(place, Expr) and not self.graph.varies[place.id] and not place.range.within(0, length - 1):
            self.clamped_indices += 1

    def _table_entry(self, table: Table) -> Value:
        if len(table.indices) < len(table.shape):
            return table

        def entry(*indices: Value) -> tuple[Expr, ...]:
            places = (integer(index, "an index") for index in indices)
            counted = list(zip(places, table.shape, strict=True))
            for place, _ in counted:
                self._note_index(place, MAX_SIZE)
            from_start = (size + place if isinstance(place, int) and place < 0 else place for place, size in counted)
            return table.read(tuple(self.graph.convert(place, Type.INT) for place in from_start))

        entries = self.each(entry, *table.indices)
        if not any(isinstance(plain(index), tuple) for index in table.indices):
            return entries if table.holds_vectors else vector(entries)[0]
        # A vector index looks each of its elements up in that element's own channel.
        rows = [vector(row) for row in vector(entries)]
        if not rows:
            raise LangError(
                "a vector of 0 cannot index a table", "index it with a scalar, or with one value per channel"
            )
        if len(rows) == 1:
            return rows[0]
        if len(rows[0]) not in (1, len(rows)):
            message = f"{describe(entries)} cannot index a table with {len(rows[0])} channels"
            raise LangError(message, "index it with a scalar, or with one value per channel")
        return tuple(_element(row, channel) for channel, row in enumerate(rows))


def _element(value: Value, index: int) -> Value:
    return value[index % len(value)] if isinstance(value, tuple) else value


def _wrapping_sum(op: Op, seed: Expr, other: Expr) -> Expr:
    """Modulo 2^64, by halves, since a seed may have any 64 bits."""
    mask, combine = 2**32 - 1, seed.builder.arithmetic
    low = combine(op, seed & mask, other & mask)
    high = combine(op, seed >> 32, other >> 32) + (low >> 32)
    return (((high + 2**31) & mask) - 2**31) * 2**32 + (low & mask)


def as_python(function: Callable[..., Any], *values: Operand) -> float:
    """Compute with literals as Python would."""
    try:
        result = function(*values)
    except (ArithmeticError, ValueError) as error:
        raise LangError(f"this has no value: {error.args[-1]}", "guard it with a condition, or write `inf`") from None
    if not isinstance(result, int | float):
        raise LangError("this has no real value", "check the sign of the base")
    return checked_constant(result)


def checked_constant(value: float) -> float:
    if isinstance(value, int) and value.bit_length() > MAX_CONSTANT_BITS:
        raise BudgetExceeded(f"this constant needs more than {MAX_CONSTANT_BITS} bits", "use a smaller one", "E201")
    return value
