"""Statements: running semantics at compile time, so that what is left over is IR."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from opspec.errors import Diagnostic, SpecError
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op
from opspec.lang import folds
from opspec.lang.expressions import Expressions
from opspec.lang.stages import DECORATORS, Stages
from opspec.lang.syntax import assigned_names
from opspec.lang.values import (
    Accumulator,
    AlreadyReported,
    BudgetExceeded,
    Function,
    Guarded,
    LangError,
    Loop,
    Scope,
    Span,
    Term,
    Unusable,
    Value,
    vector,
)

# A compile-time loop is kept when it has this many turns and would unroll to this much work.
_TURNS_TO_KEEP = 8
_WORK_TO_KEEP = 1200
_TURNS_ALWAYS_KEPT = 64
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class _Return:
    """What a function has returned so far, and where: everywhere (True) or under a run-time condition."""

    value: Value
    where: "Expr | bool"


class Interpreter(Expressions):
    def __init__(self, stages: Stages) -> None:
        super().__init__(stages)
        self._calls: list[ast.FunctionDef] = []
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
        if node in self._calls:
            raise LangError(f"`{node.name}` calls itself", "use a loop: a `def` cannot recurse")
        names = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
        scope = function.scope.child()
        scope.names.update(zip(reversed(names), reversed(function.defaults), strict=False))
        scope.names.update(zip(names, arguments, strict=False), **keywords)
        is_complete = len(arguments) <= len(names) == len(scope.names)
        if not is_complete or not keywords.keys() <= set(names[len(arguments) :]):
            raise LangError(f"`{node.name}` is given the wrong arguments", f"call `{node.name}({', '.join(names)})`")
        self._calls.append(node)
        try:
            returned = self._block(node.body, scope)
        finally:
            self._calls.pop()
        if returned is None or returned.where is not True:
            raise LangError(f"`{node.name}` can end without returning a value", "end it with a `return`")
        return returned.value

    def _block(self, body: list[ast.stmt], scope: Scope, returned: _Return | None = None) -> _Return | None:
        for statement in body:
            if returned and returned.where is True:
                break
            later = self._execute(statement, scope)
            with self.blaming(statement, scope):
                returned = self._either(returned.where, _Return(returned.value, True), later) if returned else later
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
            case [ast.Call(func=ast.Name(id=name), args=sizes, keywords=[])] if name in DECORATORS:
                shape = [self.evaluate(size, scope) for size in sizes]
                return self.stages.table(shape, lambda at: self.call(function, at, {}), name == "cumulative")
        raise LangError("this decorator is not part of the language", "use one of `@table(...)`, `@cumulative(...)`")

    def _if(self, node: ast.If, scope: Scope) -> _Return | None:
        with self.blaming(node.test, scope):
            condition = self.operators.truth(self.evaluate(node.test, scope))
        if not isinstance(condition, Expr):
            return self._block(node.body if condition else node.orelse, scope)
        before = dict(scope.names)
        true_return = self._block(node.body, scope)
        true_names, scope.names = scope.names, before
        false_return = self._block(node.orelse, scope)
        if false_return and false_return.where is True:
            scope.names = true_names
        elif not (true_return and true_return.where is True):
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

    def loop_terms(self, items: Value, turn: Callable[[Value], list[Term]]) -> list[Term]:
        def kept() -> list[Term]:
            counter, terms = self._keep(items, turn)
            return [Loop(counter, tuple(terms))] if terms else []

        if isinstance(items, Span):
            return kept()
        elements = vector(items)
        work = self.operators.run_time_work
        terms = turn(elements[0]) if elements else []
        if self._is_worth_keeping(elements, work, terms) and (loop := self._attempt(kept)):
            return loop
        for element in elements[1:]:
            self.operators.spend()
            terms += turn(element)
        return terms

    def _for(self, node: ast.For, scope: Scope) -> _Return | None:
        items = self.evaluate(node.iter, scope)
        if isinstance(items, Span):
            scope.names = self._accumulate(node, items, scope)
            return None
        before = dict(scope.names)
        elements = vector(items)
        work = self.operators.run_time_work
        returned = None
        for index, element in enumerate(elements):
            self.bind(node.target, element, scope)
            returned = self._block(node.body, scope, returned)
            changed = (
                [value for name, value in scope.names.items() if before.get(name) is not value] if not index else []
            )
            if changed and self._is_worth_keeping(elements, work, changed):
                after_first, scope.names = scope.names, dict(before)
                kept = self._attempt(lambda: self._accumulate(node, elements, scope))
                scope.names = kept or after_first
                if kept:
                    break
        return returned

    def _accumulate(self, node: ast.For, items: Value, scope: Scope) -> dict[str, Value]:
        """Keep a `for` as a loop, and return the scope's names as they are after it."""
        before = dict(scope.names)
        assigned = assigned_names([node])
        carried = {name: Accumulator(name) for name in assigned if name in before}

        def turn(item: Value) -> dict[str, Value]:
            scope.names = {**before, **carried}
            self.bind(node.target, item, scope)
            if self._block(node.body, scope):
                raise LangError("a loop with a run-time bound cannot `return`", "accumulate, and return after it")
            return scope.names

        counter, inside = self._keep(items, turn)
        lost = Unusable("is set in a loop with a run-time bound", "accumulate into it with `+=`, `min` or `max`")
        after = {**before, **dict.fromkeys(assigned, lost)} if isinstance(items, Span) else turn(vector(items)[-1])
        for name, value in inside.items():
            if isinstance(value, Accumulator) and name in assigned:
                if value.name != name:
                    raise value.misuse()
                after[name] = self._after_loop(before[name], value, counter)
        return after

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
        if not isinstance(items, Span):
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

    def _is_worth_keeping(
        self, elements: tuple[Value, ...], work_before: int, results: "list[Term] | list[Value]"
    ) -> bool:
        unrolled_work = (self.operators.run_time_work - work_before) * len(elements)
        if len(elements) < _TURNS_TO_KEEP or (unrolled_work <= _WORK_TO_KEEP and len(elements) < _TURNS_ALWAYS_KEPT):
            return False
        # As a loop's item a fraction would become f32, and a nested float loop would round in another order.
        scalars = [scalar for result in results for scalar in _scalars(result)]
        has_fractions = any(isinstance(scalar, float) for scalar in _scalars(elements))
        varies = any(isinstance(scalar, Expr) and self.graph.varies[scalar.id] for scalar in scalars)
        return varies and not has_fractions and not any(map(self._is_float_loop, results))

    def _is_float_loop(self, term: Term) -> bool:
        is_float = any(isinstance(scalar, Expr) and scalar.type.is_float for scalar in _scalars(term))
        if isinstance(term, Accumulator):
            return term.op is Op.ADD and any(map(self._is_float_loop, term.terms))
        return is_float and isinstance(term.term if isinstance(term, Guarded) else term, Loop)

    def _attempt(self, lower: Callable[[], _Result]) -> _Result | None:
        """Try one way to lower something that has another."""
        try:
            return lower()
        except BudgetExceeded:
            raise
        except LangError:
            return None


def _scalars(term: Term) -> list[Term]:
    if isinstance(term, Guarded):
        return _scalars(term.term)
    if isinstance(term, tuple | Loop | Accumulator):
        return [scalar for part in (term if isinstance(term, tuple) else term.terms) for scalar in _scalars(part)]
    return [term]
