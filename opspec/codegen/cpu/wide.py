"""Doubles and 64-bit integers for eight pixels: a pair of vectors, of the first four lanes and of the last."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from opspec.codegen.cpu.vector_functions import Vec
from opspec.codegen.cpu.vectors import Vectors
from opspec.codegen.intrinsics import ANY_WORD
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, INT32, ROUNDINGS, Op, Type

Halves: TypeAlias = tuple[Expr, Expr]

_SHARED_OPS = {Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS, Op.MIN, Op.MAX}
_DOUBLE_OPS = {*_SHARED_OPS, Op.DIV, Op.FRACTION, Op.SQRT, Op.FMA}
_BITWISE_OPS = {Op.AND, Op.OR, Op.XOR}
_COMPARISONS = {Op.LESS, Op.LESS_EQUAL, Op.EQUAL}


def is_wide(value: Expr) -> bool:
    return value.type is Type.F64 or (value.type is Type.INT and not value.range.within(*INT32))


def for_wide(operation: str, type: Type) -> Vec:
    return Vec[f"{operation}_{'F64' if type is Type.F64 else 'I64'}"]


def plain_limit(op: Op, operands: list[Expr]) -> int | None:
    """Which float of a minimum or a maximum is neither NaN nor 0, so that one instruction gives the result."""
    if op not in (Op.MIN, Op.MAX):
        return None
    ranges = enumerate(operand.range for operand in operands)
    return next((place for place, (low, high, nan) in ranges if not nan and not low <= 0 <= high), None)


def widened(vectors: Vectors, function: Vec, vector: Expr) -> Halves:
    return vectors.call(function, vector, template="0"), vectors.call(function, vector, template="1")


@dataclass(frozen=True)
class WideForms:
    """`vector` gives a value in lanes of 32 bits, and `halves` gives one in lanes of 64."""

    vectors: Vectors
    vector: Callable[[Expr], Expr]
    halves: Callable[[Expr], Halves]

    def of(self, op: Op, value: Expr, operands: list[Expr]) -> Halves | Expr | None:
        """For an operation with a wide operand or result. A result that is not wide is one vector."""
        if op is Op.CAST:
            return self._cast(operands[0], value.type)
        if op in ROUNDINGS:
            return self._rounded(op, operands[0])
        halves: Halves | None
        if op in _COMPARISONS:
            halves = self._call(for_wide(op.name, operands[0].type), *operands)
        elif op is Op.SELECT:
            halves = self._call(Vec.SELECT, *operands)
        elif operands[0].type is Type.F64:
            halves = self._of_doubles(op, operands)
        else:
            halves = self._of_integers(op, value, operands)
        return halves if halves is None or is_wide(value) else self.vectors.call(Vec.LOW_WORDS, *halves)

    def fold(self, fold: Expr, counter: Expr, initial: Expr, terms: list[Expr], is_active: Expr | None) -> Halves:
        """`is_active` has the lanes that still count on a turn, unless all do."""
        graph, op, halves = fold.builder, fold.node.op, list(map(self.halves, terms))
        if is_active:
            mask = widened(self.vectors, Vec.WIDE_I32, is_active)
            neutral = self.halves(graph.convert(-0.0, fold.type) if op is Op.FOLD_ADD else initial)
            halves = [self._by_halves(Vec.SELECT, mask, each, neutral) for each in halves]
        function = for_wide(FOLDS[op].name, fold.type).value
        low, high = (
            graph.node(op, Type.WORD8, counter, *half, name=function, declared=ANY_WORD)
            for half in zip(self.halves(initial), *halves, strict=True)
        )
        return low, high

    def _by_halves(self, function: Vec, *operands: Halves, template: str = "") -> Halves:
        low, high = (self.vectors.call(function, *half, template=template) for half in zip(*operands, strict=True))
        return low, high

    def _call(self, function: Vec, *operands: Expr) -> Halves:
        return self._by_halves(function, *map(self.halves, operands))

    def _cast(self, value: Expr, type: Type) -> Halves | Expr | None:
        if (value.type, type) == (Type.F64, Type.F32):
            return self.vectors.call(Vec.FLOATS_OF_DOUBLES, *self.halves(value))
        if is_wide(value):
            return None
        vector = self.vectors.call(Vec.NEG_I32, self.vector(value)) if value.type is Type.BOOL else self.vector(value)
        return widened(self.vectors, Vec.DOUBLES_OF_F32 if value.type is Type.F32 else Vec.DOUBLES_OF_I32, vector)

    def _rounded(self, op: Op, value: Expr) -> Expr:
        fits = not value.range.nan and value.range.within(*INT32)
        halves = self.halves(value) if fits else self._call(Vec.SATURATED_F64, value)
        whole = halves if op is Op.TRUNC else self._by_halves(for_wide(op.name, Type.F64), halves)
        return self.vectors.call(Vec.TRUNCATED_DOUBLES, *whole)

    def _of_doubles(self, op: Op, operands: list[Expr]) -> Halves | None:
        if (limit := plain_limit(op, operands)) is not None:
            clamp = Vec.AT_MOST_F64 if op is Op.MIN else Vec.AT_LEAST_F64
            return self._call(clamp, operands[1 - limit], operands[limit])
        return self._call(for_wide(op.name, Type.F64), *operands) if op in _DOUBLE_OPS else None

    def _of_integers(self, op: Op, value: Expr, operands: list[Expr]) -> Halves | None:
        if op is Op.MUL and not any(map(is_wide, operands)):
            return self._call(Vec.WIDE_PRODUCT, *operands)
        if op is Op.PHILOX:
            return self._by_halves(Vec.PHILOX, *map(self.halves, operands), template=str(value.node.number))
        if op is Op.BORDER and value.node.name == "replicate":
            return self._call(Vec.REPLICATE_I64, *operands)
        if op in (Op.SHIFT_LEFT, Op.SHIFT_RIGHT) and operands[1].range.within(0, 63):
            is_unsigned = op is Op.SHIFT_RIGHT and operands[0].range.low >= 0  # AVX2 has no shift of a wide sign
            return self._call(Vec.SHIFT_RIGHT_U64 if is_unsigned else for_wide(op.name, Type.INT), *operands)
        if op in _BITWISE_OPS:
            return self._call(Vec[f"{op.name}_I32"], *operands)
        return self._call(for_wide(op.name, Type.INT), *operands) if op in {*_SHARED_OPS, Op.INSIDE} else None
