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


def _normal(operators: Operators, seed: Value, *counters: Value) -> Value:
    """Box and Muller's transform."""
    arithmetic = operators.graph.arithmetic

    def draw(key: Value, *own: Value) -> Value:
        words = _words(operators, key, own)
        radius = arithmetic(Op.SQRT, arithmetic(Op.MATH, -_fraction(*words[:2]) + 1, name="log") * -2)
        return radius * arithmetic(Op.MATH, _fraction(*words[2:]) * (2 * math.pi), name="cos")

    return operators.each(draw, seed, *counters)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "philox": lambda operators, key, a, b, c, d: _block(operators, key, a, b, c, d),
    "random": _random,
    "random_integer": _integer,
    "random_normal": _normal,
    "random_uniform": _uniform,
}
