"""Sums, minima and maxima of terms, some of which may come from loops that are kept as loops."""

import math
from collections.abc import Iterable, Iterator

from opspec.ir.expr import Expr, Operand, type_of
from opspec.ir.nodes import FOLDS, Op, Type
from opspec.lang.operators import Operators
from opspec.lang.values import Accumulator, Channels, Guarded, LangError, Loop, Term, Value, number, plain

_FOLD_OF = {combine: fold for fold, combine in FOLDS.items()}


def scalars(operators: Operators, term: Term) -> Iterator[Operand]:
    """Every number in a term, without its conditions."""
    operators.spend()
    if isinstance(term, Guarded):
        yield from scalars(operators, term.term)
    elif isinstance(term, Loop | Accumulator):
        for part in term.terms:
            yield from scalars(operators, part)
    elif isinstance(value := plain(term), tuple):
        for part in value:
            yield from scalars(operators, part)
    elif isinstance(value, Channels):
        yield value.each
    elif isinstance(value, Expr | int | float):
        yield value


def combine(operators: Operators, op: Op, terms: Iterable[Term]) -> "Value | None":
    """Combine the terms in order from the first. With no terms there is no result."""
    return _Combination(operators, op, list(terms)).result()


class _Combination:
    def __init__(self, operators: Operators, op: Op, terms: list[Term]) -> None:
        self.operators, self.graph, self.op, self.terms = operators, operators.graph, op, terms
        is_plain = not any(isinstance(term, Loop | Guarded) for term in terms)
        self.numbers = [] if is_plain else [each for term in terms for each in scalars(operators, term)]
        self.type = max(map(type_of, self.numbers), default=Type.INT)

    def result(self) -> "Value | None":
        result: Value | None = None
        for term in self.terms:
            if isinstance(term, Loop):
                result = self._fold(result, term)
            elif result is None:
                result = self.operators.each(number, self._as_value(term))
            else:
                result = self.operators.binary(self.op, result, self._as_value(term))
        return result

    def _as_value(self, term: Term, at_least: Type = Type.BOOL) -> Value:
        if isinstance(term, Guarded):
            value = self._as_value(term.term, at_least)
            neutral = self.operators.each(lambda item: self._neutral(max(type_of(number(item)), at_least)), value)
            return self.operators.select(term.condition, value, neutral)
        if not isinstance(term, Loop):
            return term
        if self.op is Op.ADD and self.type.is_float:
            hint = "give the inner loop its own `sum`, which also states the order of rounding"
            raise LangError("floats cannot be added up across nested loops with run-time bounds", hint)
        return self._fold(None, term)

    def _fold(self, initial: "Value | None", loop: Loop) -> Value:
        def fold(*items: Value) -> Value:
            operands = [number(item) for item in items]
            start = [self._neutral(max(map(type_of, operands)))] if initial is None else []
            promoted = self.graph.promote([*start, *operands], Type.INT)
            if start and self.op is Op.ADD and promoted[0].type.is_float:  # a sum of nothing is 0, not -0
                begin, end = (self.graph[bound] for bound in loop.counter.node.operands)
                promoted[0] = (begin < end).select(promoted[0], 0.0)
            return self.graph.node(_FOLD_OF[self.op], promoted[0].type, loop.counter, *promoted)

        terms = [self._as_value(term, self.type) for term in loop.terms]
        if initial is not None:
            terms.insert(0, initial)
        return self.operators.each(fold, *terms)

    def _neutral(self, type: Type) -> Operand:
        """What stands for a term of that type where it does not count: it must leave every other term unchanged."""
        if self.op is Op.ADD:
            return self.graph.convert(-0.0, type) if type.is_float else 0
        if self.type.is_float:
            return self.graph.convert(math.nan, self.type)
        ranges = [self.graph.convert(each).range for each in self.numbers]
        if self.op is Op.MIN:
            return max(1, *(int(each.high) for each in ranges))
        return min(0, *(int(each.low) for each in ranges))
