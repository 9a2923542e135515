"""Random numbers. Each is a function of a seed, up to three counters, and the sample's place in the batch."""

import math
from collections.abc import Callable

from opspec.errors import Code
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op, Type
from opspec.ir.program import Check
from opspec.lang.operators import Operators
from opspec.lang.values import LangError, Value, integer, number

_COUNTERS = 3
# Chebyshev interpolants, to 3e-8: log(1 + t) / t in t, from -0.29 to 0.41, and sin(pi t) / t in t^2, up to t = 0.5.
_LOG_OF_ONE_PLUS = (1, -0.49999997, 0.33334193, -0.25001353, 0.19955933, -0.16577993, 0.149774, -0.1426926, 0.0853331)
_SINE_OF_HALF_TURNS = (3.1415927, -5.1677103, 2.5500774, -0.5982904, 0.07765591)


def _block(operators: Operators, key: Value, *counters: Value) -> tuple[Expr, ...]:
    graph = operators.graph
    operands = [graph.convert(integer(each, "a seed or a counter"), Type.INT) for each in (key, *counters)]
    return tuple(graph.node(Op.PHILOX, Type.INT, *operands, number=word) for word in range(4))


def _words(operators: Operators, seed: Value, counters: tuple[Value, ...]) -> tuple[Expr, ...]:
    if len(counters) > _COUNTERS:
        raise LangError(f"a draw takes up to {_COUNTERS} counters", "join two of them, as in `y * src.width + x`")
    place = operators.program.place(operators.graph.convert(integer(seed, "a seed"), Type.INT))
    return _block(operators, seed, *counters, *[0] * (_COUNTERS - len(counters)), place)


def _fraction(low_word: Expr, high_word: Expr) -> Expr:
    """A double in [0, 1), from 53 bits."""
    return low_word.builder.convert(low_word * 2**21 + (high_word >> 11), Type.F64) * 2.0**-53


def _check_range(operators: Operators, holds: Expr) -> None:
    if holds.range.high == 0:
        raise LangError("this draw's range is empty", "give a `low` below its `high`")
    if operators.graph.is_uniform(holds.id) and holds.range.low == 0:
        operators.program.checks.append(Check(holds.id, Code.PARAM_RANGE, "a draw's range is empty"))


def _random(operators: Operators, seed: Value, *counters: Value) -> Value:
    def draw(key: Value, *own: Value) -> Value:
        return operators.graph.convert(_words(operators, key, own)[0] >> 8, Type.F32) * 2.0**-24

    return operators.each(draw, seed, *counters)


def _uniform(operators: Operators, seed: Value, low: Value, high: Value, *counters: Value) -> Value:
    def draw(key: Value, first: Value, last: Value, *own: Value) -> Value:
        start, end = operators.graph.promote([number(first), number(last)], Type.F64)
        _check_range(operators, start <= end)
        return (start + (end - start) * _fraction(*_words(operators, key, own)[:2])).clamp(start, end)

    return operators.each(draw, seed, low, high, *counters)


def _integer(operators: Operators, seed: Value, low: Value, high: Value, *counters: Value) -> Value:
    def draw(key: Value, first: Value, last: Value, *own: Value) -> Value:
        start, end = operators.graph.promote([integer(each, "an end of the range") for each in (first, last)], Type.INT)
        _check_range(operators, start < end)
        words = _words(operators, key, own)
        return (start + (words[0] * 2**31 + (words[1] >> 1)) % (end - start).maximum(1)).minimum(end - 1)

    return operators.each(draw, seed, low, high, *counters)


def _polynomial(value: Expr, coefficients: tuple[float, ...]) -> Expr:
    result = value.builder.convert(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        result = value.builder.arithmetic(Op.FMA, result, value, coefficient)
    return result


def _logarithm(odd: Expr) -> Expr:
    """Of `odd / 2**31`, once that is rounded to f32."""
    graph = odd.builder
    length = graph.node(Op.BIT_LENGTH, Type.INT, odd)
    significand = graph.convert((odd << graph.convert(31) - length) & 2**31 - 1, Type.F32) * 2.0**-31
    is_low = significand < math.sqrt(0.5)
    rest = is_low.select(significand * 2, significand) - 1
    exponent = graph.convert(length - 31 - is_low, Type.F32)
    return graph.arithmetic(Op.FMA, exponent, math.log(2), rest * _polynomial(rest, _LOG_OF_ONE_PLUS))


def _normal(operators: Operators, seed: Value, *counters: Value) -> Value:
    """Box and Muller's transform, in f32: the general functions are far slower, for bits that noise does not need."""
    graph = operators.graph

    def draw(key: Value, *own: Value) -> Value:
        first, second, *_ = _words(operators, key, own)
        radius = graph.arithmetic(Op.SQRT, graph.arithmetic(Op.ABS, _logarithm(first >> 1 | 1) * 2))
        half_turns = graph.convert((second >> 8 | 1) - 2**23, Type.F32) * 2.0**-24
        return radius * (half_turns * _polynomial(half_turns * half_turns, _SINE_OF_HALF_TURNS))

    return operators.each(draw, seed, *counters)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "philox": lambda operators, key, a, b, c, d: _block(operators, key, a, b, c, d),
    "random": _random,
    "random_integer": _integer,
    "random_normal": _normal,
    "random_uniform": _uniform,
}
