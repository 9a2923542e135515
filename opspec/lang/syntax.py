"""Parsing semantics, and the mistakes that show without running any cell. Nothing here executes the text."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from functools import lru_cache

from opspec.errors import Diagnostic, SpecError, suggest
from opspec.lang.functions import CONSTANTS, FUNCTIONS
from opspec.lang.stages import DECORATORS, REDUCTIONS
from opspec.lang.values import Origin
from opspec.spec.messages import QUOTE_HINT
from opspec.spec.model import Spec

MAX_CHARACTERS = 100_000
ATTRIBUTES = ("height", "width", "channels", "dtype", "is_float", "max", "count")
BUILT_IN_NAMES = (*FUNCTIONS, *CONSTANTS, *DECORATORS, *REDUCTIONS)

_MOST_UNKNOWN_NAMES = 50
_ALLOWED = (
    *(ast.Module, ast.Assign, ast.AugAssign, ast.If, ast.For, ast.FunctionDef, ast.Return, ast.Pass, ast.Expr),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call, ast.Subscript, ast.Slice, ast.Attribute),
    *(ast.Name, ast.Constant, ast.List, ast.Tuple, ast.Starred, ast.ListComp, ast.GeneratorExp, ast.comprehension),
    *(ast.arguments, ast.arg, ast.keyword, ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)
_OTHER_LANGUAGES = {
    "float": "did you mean `f32` or `f64`?",
    "clip": "did you mean `clamp`?",
}
_INSTEAD = {
    ast.While: ("`while`", "use `for` over a `range`"),
    ast.Lambda: ("`lambda`", "use a `def`"),
    ast.Import: ("`import`", "use the built-in functions, or another spec's through `use`"),
    ast.ImportFrom: ("`import`", "use the built-in functions, or another spec's through `use`"),
    ast.Break: ("`break`", "put the rest of the loop under an `if`"),
    ast.Continue: ("`continue`", "put the rest of the loop under an `if`"),
    ast.Dict: ("a dictionary", "use a list, or `if` on the option"),
    ast.Assert: ("`assert`", "state the condition under `requires`"),
    ast.AnnAssign: ("a type annotation", "remove it; `f32` and `f64` convert"),
}


def parse(text: str, origin: Origin) -> ast.Module:
    try:
        return _parse(text)
    except SyntaxError as error:
        position = origin.source.inside(origin.path, error.lineno or 1, max((error.offset or 1) - 1, 0))
        is_split = origin.path != ("semantics",) and any(text.count(a) != text.count(b) for a, b in ("()", "[]"))
        hint = QUOTE_HINT if is_split else "semantics are a subset of Python"
        raise SpecError([origin.source.at(position, "E200", f"invalid syntax: {error.msg}", hint)]) from None
    except (RecursionError, MemoryError, ValueError):
        message = "this is too long or too deeply nested to read"
        raise SpecError([origin.source.at_value(origin.path, "E201", message, "split it up")]) from None


def parse_expression(text: str, origin: Origin) -> ast.expr:
    body = parse(text, origin).body
    if len(body) != 1 or not isinstance(body[0], ast.Expr):
        message = "expected one expression"
        raise SpecError([origin.source.at_value(origin.path, "E200", message, "to compare, write `==`")])
    return body[0].value


@lru_cache(maxsize=1024)
def _parse(text: str) -> ast.Module:
    if len(text) > MAX_CHARACTERS:
        raise ValueError
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    """The names that statements bind in their own scope."""
    names: set[str] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.ListComp | ast.GeneratorExp):
            pending.extend(ast.iter_child_nodes(node))
    return names


def let_names(spec: Spec) -> set[str]:
    lets = ((step.let, Origin(spec.source, (*path, "let"))) for path, step in spec.definition.all_steps if step.let)
    return assigned_names(statement for text, origin in lets for statement in parse(text, origin).body)


def variables(nodes: list[ast.AST]) -> set[str]:
    """The names that these very nodes bind by assignment or as arguments, in whatever scope."""
    assigned = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return assigned | {node.arg for node in nodes if isinstance(node, ast.arg)}


def mistakes(tree: ast.AST, origin: Origin, given: Iterable[str]) -> Iterator[Diagnostic]:
    """Find unsupported syntax and unknown names, also in branches that the default options never take."""
    nodes = list(ast.walk(tree))
    known = {*given, *BUILT_IN_NAMES, *variables(nodes)}
    known.update(node.name for node in nodes if isinstance(node, ast.FunctionDef))
    unknown: set[str] = set()
    for node in nodes:
        if refused := _unsupported(node):
            yield origin.diagnostic(node, "E202", f"{refused[0]} is not part of the language", refused[1])
        elif isinstance(node, ast.Name) and node.id not in known | unknown and len(unknown) < _MOST_UNKNOWN_NAMES:
            unknown.add(node.id)
            hint = _OTHER_LANGUAGES.get(node.id) or suggest(node.id, sorted(known))
            hint = hint if hint.endswith("?") else "assign it first, or declare it under `params` or `options`"
            yield origin.diagnostic(node, "E203", f"`{node.id}` is not defined", hint)
        elif isinstance(node, ast.Attribute) and node.attr not in ATTRIBUTES:
            message = f"there is no attribute `{node.attr}`"
            yield origin.diagnostic(node, "E204", message, suggest(node.attr, ATTRIBUTES))


def _unsupported(node: ast.AST) -> tuple[str, str] | None:
    match node:
        case ast.Constant(value=value) if not isinstance(value, int | float | str):
            return f"`{value!r}`", "use a number or a string"
        case ast.BinOp(op=ast.MatMult()) | ast.AugAssign(op=ast.MatMult()):
            return "`@`", "write `[sum(row * v) for row in m]`"
        case ast.Compare(ops=ops) if any(isinstance(op, ast.Is | ast.IsNot) for op in ops):
            return "`is`", "use `==`"
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return "assigning to a part of a value", "build a new vector, as in `[*p[:3], 255]`"
        case ast.For(orelse=[_, *_]):
            return "`else` after `for`", "remove it"
        case ast.Return(value=None):
            return "`return` with no value", "return a value"
        case ast.FunctionDef(args=arguments) if arguments.vararg or arguments.kwarg or arguments.kwonlyargs:
            return "`*` in a `def`'s arguments", "pass a list"
        case ast.Call(func=function) if not isinstance(function, ast.Name):
            return "calling anything but a name", "call a built-in function or a `def`"
        case ast.keyword(arg=None):
            return "`**` in a call", "name each argument"
    if isinstance(node, _ALLOWED) or not hasattr(node, "lineno") or isinstance(node, ast.alias):
        return None
    return _INSTEAD.get(type(node), (f"`{type(node).__name__}` syntax", "see the language page for what is"))
