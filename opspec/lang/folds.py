"""Sums, minima and maxima of terms, some of which may come from loops that are kept as loops."""

import math
from collections.abc import Iterable

from opspec.ir.expr import Expr, type_of
from opspec.ir.nodes import FOLDS, Op, Type
from opspec.lang.operators import Operators
from opspec.lang.values import Guarded, LangError, Loop, Term, Value, number

_FOLD_OF = {combine: fold for fold, combine in FOLDS.items()}


def combine(operators: Operators, op: Op, terms: Iterable[Term]) -> "Value | None":
    """Combine the terms in order from the first. With no terms there is no result."""
    result: Value | None = None
    for term in terms:
        if isinstance(term, Loop):
            result = _fold(operators, op, result, term)
        else:
            value = _as_value(operators, op, term)
            result = operators.each(number, value) if result is None else operators.binary(op, result, value)
    return result


def _as_value(operators: Operators, op: Op, term: Term) -> Value:
    if isinstance(term, Guarded):
        value = _as_value(operators, op, term.term)
        neutral = operators.each(lambda item: _neutral(op, [operators.graph.convert(number(item))]), value)
        return operators.select(term.condition, value, neutral)
    if not isinstance(term, Loop):
        return term
    total = _fold(operators, op, None, term)

    def check_order(item: Value) -> Value:
        if op is Op.ADD and type_of(number(item)).is_float:
            hint = "give the inner loop its own `sum`, which also states the order of rounding"
            raise LangError("floats cannot be added up across nested loops with run-time bounds", hint)
        return item

    return operators.each(check_order, total)


def _fold(operators: Operators, op: Op, initial: "Value | None", loop: Loop) -> Value:
    graph = operators.graph
    terms = [_as_value(operators, op, term) for term in loop.terms]

    def fold(*items: Value) -> Value:
        operands = graph.promote([number(item) for item in items], Type.INT)
        if initial is None:
            operands.insert(0, graph.convert(_neutral(op, operands), operands[0].type))
        return graph.node(_FOLD_OF[op], operands[0].type, loop.counter, *operands)

    return operators.each(fold, *([] if initial is None else [initial]), *terms)


def _neutral(op: Op, terms: list[Expr]) -> float:
    """A value that leaves any of the terms unchanged."""
    if terms[0].type.is_float:
        return -0.0 if op is Op.ADD else math.nan
    if op is Op.ADD:
        return 0
    if op is Op.MIN:
        return max(1, *(int(term.range.high) for term in terms))
    return min(0, *(int(term.range.low) for term in terms))
