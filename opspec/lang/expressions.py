"""Expressions to values."""

import ast
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import Op, Type
from opspec.lang.functions import CONSTANTS, FUNCTIONS, REDUCERS, reduce_terms
from opspec.lang.operators import BINARY_OPS, Operators, checked_constant
from opspec.lang.stages import REDUCTIONS, Stages
from opspec.lang.values import (
    AlreadyReported,
    BudgetExceeded,
    Channels,
    Function,
    Guarded,
    Image,
    LangError,
    NeedsChannelCount,
    Scope,
    Span,
    Term,
    Unusable,
    Value,
    describe,
    number,
    plain,
    static_integer,
    vector,
)
from opspec.spec.fields import MAX_CHANNELS

_signature = cache(inspect.signature)


class Expressions(ABC):
    def __init__(self, stages: Stages) -> None:
        self.stages = stages
        self.graph = stages.program.graph
        self.operators = Operators(stages.program)
        self.outputs: dict[str, dict[str, Value]] = {}  # the attributes of each, as far as they are known

    @abstractmethod
    def call(self, function: Function, arguments: list[Value], keywords: dict[str, Value]) -> Value: ...

    @abstractmethod
    def loop_terms(self, items: Value, turn: Callable[[Value], list[Term]], is_outermost: bool) -> list[Term]:
        """The terms of every turn, from an unrolled loop or a kept one, which may be the outermost of its sum."""

    @contextmanager
    def blaming(self, node: ast.AST, scope: Scope) -> Iterator[None]:
        try:
            yield
        except (LangError, IntegerOverflow, RecursionError) as error:
            raise _placed(error, node, scope) from None

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        try:
            self.operators.spend()
            return self._evaluate(node, scope)
        except (LangError, IntegerOverflow, RecursionError) as error:
            raise _placed(error, node, scope) from None

    def _evaluate(self, node: ast.expr, scope: Scope) -> Value:
        match node:
            case ast.Name(id=name):
                return self.lookup(name, scope)
            case ast.Constant(value=str(text)):
                return text
            case ast.Constant(value=int(literal) | float(literal)):
                return checked_constant(literal)
            case ast.BinOp():
                return self._binary_chain(node, scope)
            case ast.UnaryOp(op=op, operand=operand):
                return self._unary(op, self.evaluate(operand, scope))
            case ast.BoolOp():
                return self._logical(node, scope)
            case ast.Compare():
                return self._comparison(node, scope)
            case ast.IfExp():
                return self._conditional(node, scope)
            case ast.List(elts=elements) | ast.Tuple(elts=elements):
                return tuple(self._spread(elements, scope))
            case ast.ListComp() | ast.GeneratorExp():
                return self._over_channels(node, scope) or tuple(self._listed(node, 0, scope.child()))
            case ast.Subscript(value=target, slice=index):
                indices = index.elts if isinstance(index, ast.Tuple) else [index]
                return self.operators.subscript(self.evaluate(target, scope), [self._index(i, scope) for i in indices])
            case ast.Attribute():
                return self._attribute(node, scope)
            case ast.Call(func=ast.Name(id=name)):
                return self._call(name, node, scope)
        raise LangError("this cannot be used here", "write a plain expression")

    def lookup(self, name: str, scope: Scope) -> Value:
        value = scope.find(name)
        if isinstance(value, Unusable):
            if not value.reason:
                raise AlreadyReported
            raise LangError(f"`{name}` {value.reason}", value.help)
        if value is not None:
            return value
        if name in CONSTANTS:
            return CONSTANTS[name]
        hint = f"call it, as in `{name}(...)`" if name in FUNCTIONS else "assign it before this, or pass it in"
        raise LangError(f"`{name}` has no value here", hint, "E203")

    def apply(self, op: ast.operator, a: Value, b: Value) -> Value:
        if isinstance(op, ast.Pow):
            return self.operators.power(a, b)
        return self.operators.binary(BINARY_OPS[type(op)], a, b)

    def bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope.names[target.id] = value
            is_pixel = isinstance(value, tuple) and len(value) <= MAX_CHANNELS
            for item in vector(value) if is_pixel else (value,):
                if isinstance(item, Expr):
                    item.named(target.id)
            return
        if not isinstance(target, ast.Tuple | ast.List):
            raise LangError("a starred name cannot stand alone", "remove the `*`, or write `first, *rest`")
        items = list(vector(value))
        star = next((i for i, part in enumerate(target.elts) if isinstance(part, ast.Starred)), None)
        if star is not None and len(items) >= len(target.elts) - 1:
            end = star + len(items) - len(target.elts) + 1
            items[star:end] = [tuple(items[star:end])]
        if len(items) != len(target.elts):
            message = f"{describe(tuple(items))} cannot be unpacked into {len(target.elts)} names"
            raise LangError(message, "slice it first, as in `p[:3]`")
        for part, item in zip(target.elts, items, strict=True):
            self.bind(part.value if isinstance(part, ast.Starred) else part, item, scope)

    def _binary_chain(self, node: ast.BinOp, scope: Scope) -> Value:
        """Walk down the left side in a loop: a long sum is a deep tree."""
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        result = self.evaluate(chain[-1].left, scope)
        for link in reversed(chain):
            try:
                result = self.apply(link.op, result, self.evaluate(link.right, scope))
            except IntegerOverflow as error:
                raise _placed(error, link, scope) from None
        return result

    def _unary(self, op: ast.unaryop, value: Value) -> Value:
        if isinstance(op, ast.Not):
            return self.operators.logical_not(value)
        if isinstance(op, ast.Invert):
            return self.operators.binary(Op.XOR, value, -1)
        return self.operators.negate(value) if isinstance(op, ast.USub) else self.operators.binary(Op.MUL, value, 1)

    def _logical(self, node: ast.BoolOp, scope: Scope) -> Value:
        op = Op.AND if isinstance(node.op, ast.And) else Op.OR
        result = self.evaluate(node.values[0], scope)
        for operand in node.values[1:]:
            if isinstance(result, int | float | str) and bool(result) == (op is Op.OR):
                break
            result = self.operators.logical(op, result, self.evaluate(operand, scope))
        return result

    def _comparison(self, node: ast.Compare, scope: Scope) -> Value:
        left = self.evaluate(node.left, scope)
        result: Value = True
        for op, operand in zip(node.ops, node.comparators, strict=True):
            right = self.evaluate(operand, scope)
            result = self.operators.logical(Op.AND, result, self.operators.compare(op, left, right))
            left = right
        return result

    def _conditional(self, node: ast.IfExp, scope: Scope) -> Value:
        condition = plain(self.evaluate(node.test, scope))
        if isinstance(condition, int | float | str):
            return self.evaluate(node.body if condition else node.orelse, scope)
        return self.operators.select(condition, self.evaluate(node.body, scope), self.evaluate(node.orelse, scope))

    def _spread(self, elements: list[ast.expr], scope: Scope) -> list[Value]:
        values: list[Value] = []
        for element in elements:
            if isinstance(element, ast.Starred):
                items = vector(self.evaluate(element.value, scope))
                self.operators.spend(len(items) // 4)
                values += items
            else:
                values.append(self.evaluate(element, scope))
        return values

    def _index(self, node: ast.expr, scope: Scope) -> "Value | slice":
        if not isinstance(node, ast.Slice):
            return self.evaluate(node, scope)
        parts = (node.lower, node.upper, node.step)
        start, stop, step = (part and static_integer(self.evaluate(part, scope), "a slice's bound") for part in parts)
        if step == 0:
            raise LangError("a slice's step is 0", "use another step")
        return slice(start, stop, step)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Value:
        if isinstance(node.value, ast.Name) and node.value.id in self.outputs:
            if node.attr not in self.outputs[node.value.id]:
                raise LangError(f"`{node.value.id}.{node.attr}` is not known yet", "use the inputs' attributes here")
            return self.outputs[node.value.id][node.attr]
        image = self.evaluate(node.value, scope)
        if not isinstance(image, Image):
            raise LangError(f"{describe(image)} has no `{node.attr}`", "only an input and `out` have attributes")
        return image.program.image_count(image.buffer) if node.attr == "count" else image.attributes()[node.attr]

    def _filter(self, clause: ast.comprehension, scope: Scope) -> "Expr | bool":
        passes: Expr | bool = True
        for test in clause.ifs:
            passes = self.operators.truth(self.operators.logical(Op.AND, passes, self.evaluate(test, scope)))
            if passes is False:
                break
        return passes

    def _over_channels(self, node: ast.ListComp | ast.GeneratorExp, scope: Scope) -> Channels | None:
        """`[... for c in range(channels)]` and `[... for v in pixel]`, where the count is a run-time size."""
        program, clause = self.stages.program, node.generators[0]
        if not self.stages.first_input.is_open or len(node.generators) > 1 or clause.ifs:
            return None
        items, inner = plain(self.evaluate(clause.iter, scope)), scope.child()
        if not isinstance(items, Channels) and items != Span(self.graph.convert(0), program.channel_count, 1):
            return None
        own = self.graph.variable(f"channel{len(self.graph.nodes)}")  # which indexing a pixel inside must not replace
        self.bind(clause.target, self.operators.channel(items, own) if isinstance(items, Channels) else own, inner)
        each = number(self.evaluate(node.elt, inner))
        if not isinstance(each, Expr):
            return Channels(each)
        if program.channel.id in self.graph.cone([each.id]):
            raise NeedsChannelCount
        places = dict.fromkeys([own.id, own.minimum(program.channel_count - 1).maximum(0).id], program.channel.id)
        return Channels(self.graph[self.graph.substitute([each.id], places)[0]])

    def _listed(self, node: ast.ListComp | ast.GeneratorExp, depth: int, scope: Scope) -> Iterator[Value]:
        if depth == len(node.generators):
            yield self.evaluate(node.elt, scope)
            return
        clause = node.generators[depth]
        for item in vector(self.evaluate(clause.iter, scope)):
            self.operators.spend()
            self.bind(clause.target, item, scope)
            passes = self._filter(clause, scope)
            if isinstance(passes, Expr):
                raise LangError("a list's length cannot depend on a run-time `if`", "use `a if condition else b`")
            if passes:
                yield from self._listed(node, depth + 1, scope)

    def _terms(self, node: ast.ListComp | ast.GeneratorExp, depth: int, scope: Scope) -> list[Term]:
        if depth == len(node.generators):
            return [self.evaluate(node.elt, scope)]
        clause = node.generators[depth]

        def turn(item: Value) -> list[Term]:
            inner = scope.child()
            self.bind(clause.target, item, inner)
            passes = self._filter(clause, inner)
            terms = self._terms(node, depth + 1, inner) if passes else []
            return [Guarded(passes, term) for term in terms] if isinstance(passes, Expr) else terms

        return self.loop_terms(self.evaluate(clause.iter, scope), turn, is_outermost=depth == 0)

    def _call(self, name: str, node: ast.Call, scope: Scope) -> Value:
        own = scope.find(name)
        if own == Unusable() and name not in FUNCTIONS:
            raise AlreadyReported
        match node:
            case ast.Call(args=[ast.ListComp() | ast.GeneratorExp() as comprehension], keywords=[]):
                if name in REDUCERS and not isinstance(own, Function):
                    return reduce_terms(self.operators, name, self._terms(comprehension, 0, scope))
        arguments = self._spread(node.args, scope)
        keywords = {str(keyword.arg): self.evaluate(keyword.value, scope) for keyword in node.keywords}
        if isinstance(own, Function):
            return self.call(own, arguments, keywords)
        if name in REDUCTIONS:
            return _call_built_in(name, getattr(Stages, name), self.stages, arguments, keywords)
        if name in FUNCTIONS:
            return _call_built_in(name, FUNCTIONS[name], self.operators, arguments, keywords)
        raise LangError(f"`{name}` is not a function here", "index a table with `[...]`; define a `def` before its use")

    def counter(self, begin: "Expr | int", end: "Expr | int", depth: int) -> Expr:
        bounds = (self.graph.convert(bound, Type.INT) for bound in (begin, end))
        return self.graph.node(Op.INDEX, Type.INT, *bounds, number=depth)


def _call_built_in(
    name: str, function: Callable[..., Value], context: object, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    try:
        _signature(function).bind(context, *arguments, **keywords)
    except TypeError as error:
        names = ", ".join(_signature(partial(function, None)).parameters)
        raise LangError(f"`{name}` cannot be called this way: {error}", f"call it as `{name}({names})`") from None
    return function(context, *arguments, **keywords)


def _placed(error: Exception, node: ast.AST, scope: Scope) -> LangError:
    if isinstance(error, RecursionError):
        error = BudgetExceeded("this is nested too deeply", "split it into several statements", "E201")
    if not isinstance(error, LangError):
        message = f"`{ast.unparse(node).splitlines()[0][:100]}` may not fit 64 bits"
        error = LangError(message, "bound an operand with `clamp`, or give a param `min` and `max`", "E211")
    return error.placed(scope.origin, node)
