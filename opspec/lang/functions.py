"""The built-in functions that work on values."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import numpy as np

from opspec.ir import arithmetic
from opspec.ir.expr import Expr, type_of
from opspec.ir.nodes import INT32, MAX_SIZE, Node, Op, Type
from opspec.lang import draws, folds
from opspec.lang.operators import Operators, as_python
from opspec.lang.values import (
    Channels,
    Guarded,
    LangError,
    Loop,
    Rows,
    Span,
    Term,
    Value,
    integer,
    number,
    plain,
    static_integer,
    vector,
)

CONSTANTS: dict[str, Value] = {"inf": math.inf, "pi": math.pi}
REDUCERS = ("sum", "min", "max", "any", "all")
_MAX_RANGE = 65_536
# Literals are computed as an author would check them.
_IN_PYTHON = {
    name: getattr(math, name) for name in ("atan2", "cos", "exp", "hypot", "log", "log2", "pow", "sin", "tanh")
}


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


def _terms_of(operators: Operators, items: Value) -> Iterable[Term]:
    pixel, graph = plain(items), operators.graph
    if not isinstance(pixel, Channels):
        return vector(pixel)
    inner = graph.find([graph.convert(pixel.each).id], Op.INDEX)
    depth = max((counter.number for counter in inner), default=-1) + 1
    counter = graph.node(Op.INDEX, Type.INT, graph.convert(0), operators.program.channel_count, number=depth)
    return [Loop(counter, (operators.channel(pixel, counter),))]


def _place_of_extreme(sign: int, operators: Operators, items: Value) -> Value:
    """As in NumPy, the first of equals wins, and so does NaN. One pass finds it, by a key that holds the place too."""
    pixel, graph = plain(items), operators.graph
    places: Value = Channels(operators.program.channel) if isinstance(pixel, Channels) else _places(pixel)
    values = [pixel.each] if isinstance(pixel, Channels) else list(folds.scalars(operators, pixel))
    type = max(Type.INT, *map(type_of, values))

    def key(item: Value, place: Value) -> Value:
        value = graph.convert(number(item), type)
        if type is Type.F32:
            value = value.equals(value).select(graph.node(Op.ORDER_KEY, Type.INT, value + 0.0), sign * 2**31)
        return value * (sign * 2**31) + (-number(place) + MAX_SIZE)

    def place_if_best(best: Value, item: Value, place: Value) -> Value:
        value = graph.convert(number(item), type)
        return (~value.equals(value)).select(
            number(place) - MAX_SIZE, value.equals(number(best)).select(number(place), MAX_SIZE)
        )

    def reduced(name: str, function: Callable[[Value, Value], Value]) -> Value:
        return reduce_terms(operators, name, _terms_of(operators, operators.each(function, pixel, places)))

    if type is Type.F32 or (type is Type.INT and all(graph.convert(each).range.within(*INT32) for each in values)):
        return operators.binary(Op.SUB, MAX_SIZE, operators.binary(Op.AND, reduced("max", key), MAX_SIZE))
    best = reduce_terms(operators, "max" if sign > 0 else "min", _terms_of(operators, pixel))
    return operators.binary(Op.MOD, reduced("min", partial(place_if_best, best)), MAX_SIZE)


def _places(items: Value) -> Value:
    if not vector(items):
        raise LangError("there is nothing to choose from", "give it at least one item")
    return tuple(range(len(vector(items))))


def _length(operators: Operators, items: Value) -> Value:
    if isinstance(items, Rows):
        return items.count
    return operators.program.channel_count if isinstance(plain(items), Channels) else len(vector(items))


def _extreme(op: Op, operators: Operators, first: Value, *others: Value) -> Value:
    if not others:
        return reduce_terms(operators, op.name.lower(), _terms_of(operators, first))
    for other in others:
        first = operators.binary(op, first, other)
    return first


def _sum(operators: Operators, items: Value, start: "Value | None" = None) -> Value:
    terms = _terms_of(operators, items)
    return reduce_terms(operators, "sum", terms if start is None else (start, *terms))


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
        if op is Op.MATH and name in _IN_PYTHON:
            with suppress(ArithmeticError, ValueError):
                return float(_IN_PYTHON[name](*scalars))
        with np.errstate(all="ignore"):
            operands = [np.asarray(scalar, np.float64) for scalar in scalars]
            return float(arithmetic.apply(Node(op, Type.F64, name=name), operands))

    return operators.each(compute, *values)


def _of_one(op: Op, name: str = "") -> Callable[[Operators, Value], Value]:
    return lambda operators, value: _floating(op, name, operators, value)


def _of_two(name: str) -> Callable[[Operators, Value, Value], Value]:
    return lambda operators, a, b: _floating(Op.MATH, name, operators, a, b)


def _bit_length(operators: Operators, value: Value) -> Value:
    def count(item: Value) -> Value:
        whole = operators.graph.convert(integer(item, "what `bit_length` takes"), Type.INT)
        return operators.graph.node(Op.BIT_LENGTH, Type.INT, whole.maximum(0))

    return operators.each(count, value)


def _isnan(operators: Operators, value: Value) -> Value:
    def test(item: Value) -> Value:
        scalar = number(item)
        return ~scalar.equals(scalar) if isinstance(scalar, Expr) else math.isnan(scalar)

    return operators.each(test, value)


def _isfinite(operators: Operators, value: Value) -> Value:
    return operators.each(lambda item: number(item) < math.inf, _abs(operators, value))


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": _abs,
    "all": lambda operators, items: reduce_terms(operators, "all", _terms_of(operators, items)),
    "any": lambda operators, items: reduce_terms(operators, "any", _terms_of(operators, items)),
    "argmax": partial(_place_of_extreme, 1),
    "argmin": partial(_place_of_extreme, -1),
    "atan2": _of_two("atan2"),
    "bit_length": _bit_length,
    "ceil": partial(_rounding, Op.CEIL, math.ceil),
    "clamp": _clamp,
    "cos": _of_one(Op.MATH, "cos"),
    "enumerate": _enumerate,
    "exp": _of_one(Op.MATH, "exp"),
    "f32": partial(_convert, Type.F32),
    "f64": partial(_convert, Type.F64),
    "floor": partial(_rounding, Op.FLOOR, math.floor),
    "fma": lambda operators, a, b, c: _floating(Op.FMA, "", operators, a, b, c),
    "hypot": _of_two("hypot"),
    "int": partial(_rounding, Op.TRUNC, math.trunc),
    "isfinite": _isfinite,
    "isnan": _isnan,
    "len": _length,
    "log2": _of_one(Op.MATH, "log2"),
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
    "tanh": _of_one(Op.MATH, "tanh"),
    "trunc": partial(_rounding, Op.TRUNC, math.trunc),
    "zip": _zip,
    **draws.FUNCTIONS,
}
