"""The built-in functions that work on values."""

import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from opspec.ir import arithmetic
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, Op, Type
from opspec.lang import folds
from opspec.lang.operators import Operators, as_python
from opspec.lang.values import (
    Guarded,
    LangError,
    Loop,
    Span,
    Term,
    Value,
    integer,
    number,
    static_integer,
    vector,
)

CONSTANTS: dict[str, Value] = {"inf": math.inf, "pi": math.pi}
REDUCERS = ("sum", "min", "max", "any", "all")
_MAX_RANGE = 65_536


def reduce_terms(operators: Operators, name: str, terms: Iterable[Term]) -> Value:
    if name in ("any", "all"):
        counted = (_count_where(operators, term, wanted=name == "any") for term in terms)
        found = folds.combine(operators, Op.MAX, counted) or 0
        return operators.each(operators.truth, found) if name == "any" else operators.logical_not(found)
    result = folds.combine(operators, {"sum": Op.ADD, "min": Op.MIN, "max": Op.MAX}[name], terms)
    if result is None and name != "sum":
        raise LangError(f"`{name}` is given nothing", "give it at least one item")
    return 0 if result is None else operators.binary(Op.MUL, result, 1)  # a lone bool counts as an integer


def _count_where(operators: Operators, term: Term, wanted: bool) -> Term:
    if isinstance(term, Loop):
        return Loop(term.counter, tuple(_count_where(operators, inner, wanted) for inner in term.terms))
    if isinstance(term, Guarded):
        return Guarded(term.condition, _count_where(operators, term.term, wanted))
    return operators.select(term, int(wanted), int(not wanted))


def _extreme(op: Op, operators: Operators, first: Value, *others: Value) -> Value:
    if not others:
        return reduce_terms(operators, op.name.lower(), vector(first))
    for other in others:
        first = operators.binary(op, first, other)
    return first


def _sum(operators: Operators, items: Value, start: "Value | None" = None) -> Value:
    return reduce_terms(operators, "sum", vector(items) if start is None else (start, *vector(items)))


def _sorted(operators: Operators, items: Value) -> Value:
    elements = vector(items)
    operators.spend(len(elements) ** 2 // 8)

    def rank(place: int, *values: Value) -> Value:
        numbers = [number(value) for value in values]
        literals = [item for item in numbers if not isinstance(item, Expr)]
        if len(literals) == len(numbers):
            return sorted(literals, key=lambda item: (item != item, item, math.copysign(1, item)))[place]
        promoted = operators.graph.promote(numbers, Type.INT)
        return operators.graph.node(Op.RANK, promoted[0].type, *promoted, number=place)

    return tuple(operators.each(partial(rank, place), *elements) for place in range(len(elements)))


def _range(operators: Operators, first: Value, second: "Value | None" = None, step: Value = 1) -> Value:
    bounds = (0, first) if second is None else (first, second)
    start, stop = (integer(bound, "a bound of `range`") for bound in bounds)
    stride = static_integer(step, "the step of `range`")
    if stride == 0:
        raise LangError("the step of `range` is 0", "use another step")
    if isinstance(start, Expr) or isinstance(stop, Expr):
        span = Span(operators.graph.convert(start, Type.INT), operators.graph.convert(stop, Type.INT), stride)
        length = (span.stop - span.start).range
        if length.low != length.high:
            return span
        offsets = vector(_range(operators, 0, int(length.low), stride))
        return tuple(span.start + number(offset) for offset in offsets)
    count = (stop - start) // stride
    if count > _MAX_RANGE:
        raise LangError(f"this range has more than {_MAX_RANGE:,} items", "use a shorter one", "E201")
    operators.spend(max(count, 0) // 16)
    return tuple(range(start, stop, stride))


def _zip(operators: Operators, first: Value, *others: Value) -> Value:
    pairs = tuple(zip(*map(vector, (first, *others)), strict=False))
    operators.spend(len(pairs))
    return pairs


def _enumerate(operators: Operators, items: Value, start: Value = 0) -> Value:
    operators.spend(len(vector(items)))
    return tuple(enumerate(vector(items), static_integer(start, "the start of `enumerate`")))


def _abs(operators: Operators, value: Value) -> Value:
    def magnitude(item: Value) -> Value:
        scalar = number(item)
        return operators.graph.arithmetic(Op.ABS, scalar) if isinstance(scalar, Expr) else abs(scalar)

    return operators.each(magnitude, value)


def _clamp(operators: Operators, v: Value, lo: Value, hi: Value) -> Value:
    return operators.binary(Op.MIN, operators.binary(Op.MAX, v, lo), hi)


def _rounding(op: Op, in_python: Callable[[float], int], operators: Operators, value: Value) -> Value:
    def whole(item: Value) -> Value:
        scalar = number(item)
        if not isinstance(scalar, Expr) and math.isfinite(scalar):
            return as_python(in_python, scalar)
        return operators.graph.rounded(op, operators.graph.convert(scalar))

    return operators.each(whole, value)


def _convert(type: Type, operators: Operators, value: Value) -> Value:
    return operators.each(lambda item: operators.graph.convert(number(item), type), value)


def _floating(op: Op, name: str, operators: Operators, *values: Value) -> Value:
    def compute(*items: Value) -> Value:
        scalars = [number(item) for item in items]
        if any(isinstance(scalar, Expr) for scalar in scalars):
            return operators.graph.arithmetic(op, *scalars, at_least=Type.F32, name=name)
        operators.spend(8)
        with np.errstate(all="ignore"):
            operands = [np.asarray(scalar, np.float64) for scalar in scalars]
            return float(arithmetic.apply(Node(op, Type.F64, name=name), operands))

    return operators.each(compute, *values)


def _of_one(op: Op, name: str = "") -> Callable[[Operators, Value], Value]:
    return lambda operators, value: _floating(op, name, operators, value)


def _of_two(name: str) -> Callable[[Operators, Value, Value], Value]:
    return lambda operators, a, b: _floating(Op.MATH, name, operators, a, b)


def _isnan(operators: Operators, value: Value) -> Value:
    def test(item: Value) -> Value:
        scalar = number(item)
        return ~scalar.equals(scalar) if isinstance(scalar, Expr) else math.isnan(scalar)

    return operators.each(test, value)


def _isfinite(operators: Operators, value: Value) -> Value:
    return operators.each(lambda item: number(item) < math.inf, _abs(operators, value))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": _abs,
    "all": lambda operators, items: reduce_terms(operators, "all", vector(items)),
    "any": lambda operators, items: reduce_terms(operators, "any", vector(items)),
    "atan2": _of_two("atan2"),
    "ceil": partial(_rounding, Op.CEIL, math.ceil),
    "clamp": _clamp,
    "cos": _of_one(Op.MATH, "cos"),
    "enumerate": _enumerate,
    "exp": _of_one(Op.MATH, "exp"),
    "f32": partial(_convert, Type.F32),
    "f64": partial(_convert, Type.F64),
    "floor": partial(_rounding, Op.FLOOR, math.floor),
    "fma": lambda operators, a, b, c: _floating(Op.FMA, "", operators, a, b, c),
    "isfinite": _isfinite,
    "isnan": _isnan,
    "len": lambda operators, items: len(vector(items)),
    "log": _of_one(Op.MATH, "log"),
    "max": partial(_extreme, Op.MAX),
    "min": partial(_extreme, Op.MIN),
    "pow": _of_two("pow"),
    "range": _range,
    "round": partial(_rounding, Op.ROUND, round),
    "sin": _of_one(Op.MATH, "sin"),
    "sorted": _sorted,
    "sqrt": _of_one(Op.SQRT),
    "sum": _sum,
    "trunc": partial(_rounding, Op.TRUNC, math.trunc),
    "zip": _zip,
}
