"""Statements: running semantics at compile time, so that what is left over is IR."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from opspec.errors import Diagnostic, SpecError
from opspec.ir.expr import Expr, type_of
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import Type
from opspec.lang import folds, rolling
from opspec.lang.expressions import Expressions
from opspec.lang.stages import TABLE_KINDS, Stages
from opspec.lang.syntax import assigned_names
from opspec.lang.values import (
    Accumulator,
    AlreadyReported,
    BudgetExceeded,
    Channels,
    Function,
    LangError,
    Loop,
    Rows,
    Scope,
    Span,
    Term,
    Unusable,
    Value,
    plain,
    vector,
)

_Result = TypeVar("_Result")
_MOST_NESTED_CLOSURES = 3  # of one `def`, as when a filter along one axis is given that along another


@dataclass(frozen=True)
class _Return:
    """What a function has returned so far, and where: everywhere (True) or under a run-time condition."""

    value: Value
    where: "Expr | bool"


def _always_returns(returned: _Return | None) -> bool:
    return returned is not None and returned.where is True


class Interpreter(Expressions):
    def __init__(self, stages: Stages) -> None:
        super().__init__(stages)
        self._calls: list[Function] = []
        self._loop_depth = 0

    def run(self, module: ast.Module, scope: Scope) -> None:
        """Run top-level statements, carrying on after a mistake so that all of them are reported."""
        mistakes: list[Diagnostic] = []
        for statement in module.body:
            try:
                self._execute(statement, scope)
            except (LangError, AlreadyReported) as error:
                scope.names.update(dict.fromkeys(assigned_names([statement]), Unusable()))
                if isinstance(error, LangError) and error.diagnostic:
                    mistakes.append(error.diagnostic)
                if isinstance(error, BudgetExceeded):
                    break
        if mistakes:
            raise SpecError(mistakes)

    def define(self, node: ast.FunctionDef, scope: Scope) -> Function:
        return Function(node, scope, tuple(self.evaluate(default, scope) for default in node.args.defaults))

    def call(self, function: Function, arguments: list[Value], keywords: dict[str, Value]) -> Value:
        node = function.definition
        others = [each for each in self._calls if each.definition is node]
        if len(others) >= _MOST_NESTED_CLOSURES or any(each.scope is function.scope for each in others):
            raise LangError(f"`{node.name}` calls itself", "use a loop: a `def` cannot recurse")
        names = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
        scope = function.scope.child()
        scope.names.update(zip(reversed(names), reversed(function.defaults), strict=False))
        scope.names.update(zip(names, arguments, strict=False), **keywords)
        is_complete = len(arguments) <= len(names) == len(scope.names)
        if not is_complete or not keywords.keys() <= set(names[len(arguments) :]):
            raise LangError(f"`{node.name}` is given the wrong arguments", f"call `{node.name}({', '.join(names)})`")
        self._calls.append(function)
        try:
            returned = self._block(node.body, scope)
        finally:
            self._calls.pop()
        if returned is None or returned.where is not True:
            raise LangError(f"`{node.name}` can end without returning a value", "end it with a `return`")
        return returned.value

    def _block(self, body: list[ast.stmt], scope: Scope, returned: _Return | None = None) -> _Return | None:
        for statement in body:
            if _always_returns(returned):
                break
            later = self._execute(statement, scope)
            if returned is None:
                returned = later
                continue
            with self.blaming(statement, scope):
                returned = self._either(returned.where, _Return(returned.value, True), later)
        return returned

    def _execute(self, node: ast.stmt, scope: Scope) -> _Return | None:
        with self.blaming(node, scope):
            self.operators.spend(2)
            match node:
                case ast.Assign(targets=targets, value=expression):
                    value = self.evaluate(expression, scope)
                    for target in targets:
                        self.bind(target, value, scope)
                case ast.AugAssign(target=ast.Name(id=name) as target, op=op, value=expression):
                    self.bind(target, self.apply(op, self.lookup(name, scope), self.evaluate(expression, scope)), scope)
                case ast.Return(value=ast.expr() as expression) if self._calls:
                    return _Return(self.evaluate(expression, scope), True)
                case ast.If():
                    return self._if(node, scope)
                case ast.For():
                    return self._for(node, scope)
                case ast.FunctionDef():
                    scope.names[node.name] = self._decorated(self.define(node, scope), scope)
                case ast.Pass() | ast.Expr(value=ast.Constant()):
                    pass
                case _:
                    raise LangError("this statement has no effect", "assign the result to a name, or to `out`")
        return None

    def _decorated(self, function: Function, scope: Scope) -> Value:
        match function.definition.decorator_list:
            case []:
                return function
            case [ast.Call(func=ast.Name(id="recurrence"), args=sizes, keywords=[ast.keyword("start", start)])]:
                shape, first = [self.evaluate(size, scope) for size in sizes], self.evaluate(start, scope)
                return self.stages.recurrence(shape, first, lambda at: self.call(function, at, {}))
            case [ast.Call(func=ast.Name(id=name), args=sizes, keywords=[])] if name in TABLE_KINDS:
                shape = [self.evaluate(size, scope) for size in sizes]
                return self.stages.table(shape, lambda at: self.call(function, at, {}), TABLE_KINDS[name])
        raise LangError(
            "this decorator is not part of the language",
            "use one of `@table(...)`, `@cumulative(...)`, `@integral(...)`, `@recurrence(..., start=...)`",
        )

    def _if(self, node: ast.If, scope: Scope) -> _Return | None:
        with self.blaming(node.test, scope):
            condition = self.operators.truth(self.evaluate(node.test, scope))
        if not isinstance(condition, Expr):
            return self._block(node.body if condition else node.orelse, scope)
        before = dict(scope.names)
        true_return = self._block(node.body, scope)
        true_names, scope.names = scope.names, before
        false_return = self._block(node.orelse, scope)
        if _always_returns(false_return):
            scope.names = true_names
        elif not _always_returns(true_return):
            false_names = scope.names
            names = {**true_names, **false_names}
            scope.names = {name: self._merged(condition, true_names.get(name), false_names.get(name)) for name in names}
        return self._either(condition, true_return, false_return)

    def _merged(self, condition: Expr, if_true: "Value | None", if_false: "Value | None") -> Value:
        """A name's value after an `if`. One that cannot be merged is only a mistake if it is used."""
        if if_true is None or if_false is None:
            return Unusable("is not assigned on every branch", "assign it before the `if`, or add an `else`")
        if if_true is if_false or isinstance(if_true, Unusable):
            return if_true
        if isinstance(if_true, Accumulator) or isinstance(if_false, Accumulator):
            return self.operators.select(condition, if_true, if_false)
        merged = self._attempt(lambda: self.operators.select(condition, if_true, if_false))
        return Unusable("differs in kind or length between branches", "make them alike") if merged is None else merged

    def _either(self, condition: "Expr | bool", if_true: _Return | None, if_false: _Return | None) -> _Return | None:
        some = if_true or if_false
        if some is None:
            return None
        a, b = (branch or _Return(some.value, False) for branch in (if_true, if_false))
        where = self.operators.truth(self.operators.select(condition, a.where, b.where))
        return _Return(self.operators.select(condition, a.value, b.value), where)

    def loop_terms(self, items: Value, turn: Callable[[Value], list[Term]], is_outermost: bool) -> list[Term]:
        if isinstance(plain(items), Span | Channels | Rows):
            counter, terms = self._keep(items, turn)
            return [Loop(counter, tuple(terms))] if terms else []
        elements, steps = vector(items), self.operators.steps
        turns = [turn(element) for element in elements[:1]]
        is_vast = rolling.is_too_long_to_unroll(len(elements), self.operators.steps - steps)
        if is_vast and (loop := self._attempt(partial(self._plainly_rolled, items, turn, is_outermost))):
            return [loop]
        turns += [turn(element) for element in elements[1:]]
        self.operators.spend(len(turns))
        if rolling.is_worth_rolling(self.operators, turns):
            kept = self._attempt(lambda: self._keep(items, turn))
            if kept and (loop := self._rolled(Loop(kept[0], tuple(kept[1])), turns, is_outermost)):
                return [loop]
        return [term for terms in turns for term in terms]

    def _plainly_rolled(self, items: Value, turn: Callable[[Value], list[Term]], is_outermost: bool) -> Loop | None:
        """A window of 99 by 99 is too large to unroll even once, so its form has to show that it may stay a loop."""
        elements, clamped = vector(items), self.operators.clamped_indices
        counter, terms = self._keep(items, turn)
        loop = Loop(counter, tuple(terms))
        is_plain = self.operators.clamped_indices == clamped and rolling.only_shifts_and_weights(self.graph, loop)
        if not is_plain or self._rounds_otherwise(loop, is_outermost):
            return None
        # At the loop's own depth, so that the loops inside a turn come out as they did there.
        _, tried = self._keep(items, lambda _: {n: turn(elements[n]) for n in (0, 1, len(elements) - 1)})
        return loop if rolling.gives(self.graph, loop, tried) else None

    def _rolled(self, loop: Loop, turns: list[list[Term]], is_outermost: bool) -> Loop | None:
        return None if self._rounds_otherwise(loop, is_outermost) else rolling.proved(self.graph, loop, turns)

    def _rounds_otherwise(self, loop: Loop, is_outermost: bool) -> bool:
        """Floats would, if summed across two kept loops, or if a first turn's terms were promoted early."""
        types = {type_of(each) for each in folds.scalars(self.operators, loop)}
        is_nested = (self._loop_depth > 0 and not is_outermost) or any(isinstance(term, Loop) for term in loop.terms)
        return max(types, default=Type.INT).is_float and (is_nested or len(types) > 1)

    def _for(self, node: ast.For, scope: Scope) -> _Return | None:
        items, before = self.evaluate(node.iter, scope), dict(scope.names)
        if isinstance(plain(items), Span | Channels | Rows):
            counter, collected = self._keep(items, partial(self._collect, node, scope, before))
            lost = Unusable("is set in a loop with a run-time bound", "accumulate into it with `+=`, `min` or `max`")
            scope.names = before | dict.fromkeys(assigned_names([node]), lost)
            scope.names |= {name: self._after_loop(before[name], each, counter) for name, each in collected.items()}
            return None
        returned = None
        for element in vector(items):
            self.bind(node.target, element, scope)
            returned = self._block(node.body, scope, returned)
        if len(vector(items)) >= rolling.FEWEST_TURNS and returned is None:
            unrolled = scope.names
            scope.names = unrolled | (self._attempt(lambda: self._rolled_sums(node, scope, before, items)) or {})
        return returned

    def _collect(self, node: ast.For, scope: Scope, before: dict[str, Value], item: Value) -> dict[str, Accumulator]:
        """Run one turn of a `for`, and see what it adds to each of the names that it accumulates into."""
        carried = sorted(assigned_names([node]) & before.keys())
        scope.names = before | {name: Accumulator(name) for name in carried}
        self.bind(node.target, item, scope)
        if self._block(node.body, scope):
            raise LangError("a loop with a run-time bound cannot `return`", "accumulate, and return after it")
        collected = {name: value for name in carried if isinstance(value := scope.names[name], Accumulator)}
        for name, value in collected.items():
            if value.name != name:
                raise value.misuse()
        return collected

    def _rolled_sums(self, node: ast.For, scope: Scope, before: dict[str, Value], items: Value) -> dict[str, Value]:
        """The names whose unrolled values are better had from a loop."""
        collect = partial(self._collect, node, scope, before)
        counter, kept = self._keep(items, collect)
        turns = [collect(element) for element in vector(items)] if kept else []
        rolled = {}
        for name, collected in kept.items():
            if any(name not in turn or turn[name].op not in (None, collected.op) for turn in turns):
                continue
            terms = [list(turn[name].terms) for turn in turns]
            is_worth_it = rolling.is_worth_rolling(self.operators, terms)
            if is_worth_it and (loop := self._rolled(Loop(counter, collected.terms), terms, is_outermost=False)):
                rolled[name] = self._after_loop(before[name], replace(collected, terms=loop.terms), counter)
        return rolled

    def _after_loop(self, initial: Value, collected: Accumulator, counter: Expr) -> Value:
        if collected.op is None:
            return initial
        loop = Loop(counter, collected.terms)
        if isinstance(initial, Accumulator):
            return initial.extended(collected.op, loop)
        result = folds.combine(self.operators, collected.op, [initial, loop])
        assert result is not None
        return result

    def _keep(self, items: Value, turn: Callable[[Value], _Result]) -> tuple[Expr, _Result]:
        """Run one turn that stands for all of them."""
        item: Value
        if isinstance(pixel := plain(items), Channels):
            counter = self.counter(0, self.stages.program.channel_count, self._loop_depth)
            item = self.operators.channel(pixel, counter)
        elif isinstance(items, Rows):
            counter = self.counter(0, items.count, self._loop_depth)
            item = items.row(counter)
        elif not isinstance(items, Span):
            counter = self.counter(0, len(vector(items)), self._loop_depth)
            item = self.operators.item(vector(items), counter)
        elif items.step == 1:
            item = counter = self.counter(items.start, items.stop, self._loop_depth)
        else:
            counter = self.counter(0, -((items.start - items.stop) // items.step), self._loop_depth)
            item = items.start + counter * items.step
        self._loop_depth += 1
        try:
            return counter, turn(item)
        finally:
            self._loop_depth -= 1

    def _attempt(self, lower: Callable[[], _Result]) -> _Result | None:
        """Try one way to lower something that has another."""
        try:
            return lower()
        except BudgetExceeded:
            raise
        except (LangError, IntegerOverflow):
            return None
