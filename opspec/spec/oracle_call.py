"""The grammar of `oracle.call`: calls into libraries, with no arithmetic on pixels. Nothing here runs the text."""

import ast
import sys
import warnings
from collections.abc import Iterator

from opspec.errors import Diagnostic, suggest
from opspec.spec.model import Definition
from opspec.spec.source import Source

MAX_CHARACTERS = 4000
IMAGE_ATTRIBUTES = ("height", "width", "channels", "dtype", "is_float", "max")
HELPERS = ("abs", "bool", "float", "int", "len", "list", "max", "min", "range", "round", "sum", "tuple")
OUTPUT_PLACE = "<output>"
_PATH = ("oracle", "call")
_ON_PARAMS = (ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.Slice)
_NO_ARITHMETIC = "have a library do all of it; for a result in another dtype, add `store: true`"


class _Mistake(Exception):
    def __init__(self, node: ast.AST, message: str, hint: str) -> None:
        self.node, self.message, self.hint = node, message, hint


def parse_call(definition: Definition) -> ast.expr:
    """In `{linear: ...}[option]`, a bare key becomes the option's value of that name."""
    assert definition.oracle and definition.oracle.call
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse(f"({definition.oracle.call}\n)", mode="eval").body
    words = {value for option in definition.options.values() for value in option.values} | {*definition.support.dtypes}
    for node in ast.walk(tree):
        for place, key in enumerate(node.keys if isinstance(node, ast.Dict) else ()):
            if isinstance(node, ast.Dict) and isinstance(key, ast.Name):
                value = key.id if key.id in words else {"true": True, "false": False}.get(key.id)
                node.keys[place] = key if value is None else ast.copy_location(ast.Constant(value), key)
    return tree


def call_mistakes(definition: Definition, source: Source) -> Iterator[Diagnostic]:
    assert definition.oracle and definition.oracle.call
    try:
        if len(definition.oracle.call) > MAX_CHARACTERS:
            raise RecursionError
        tree = parse_call(definition)
        if not _Grammar(definition).has_pixels(tree):
            raise _Mistake(tree, "no input reaches the result of `call`", f"pass `{next(iter(definition.inputs))}`")
    except SyntaxError as error:
        yield source.at_value(_PATH, "E134", f"invalid syntax: {error.msg}", "write one Python expression")
    except (RecursionError, MemoryError, ValueError):
        yield source.at_value(_PATH, "E134", "this is too long or too deeply nested", "write a Python reference")
    except _Mistake as mistake:
        line, column = getattr(mistake.node, "lineno", 1), getattr(mistake.node, "col_offset", 1)
        yield source.at(source.inside(_PATH, line, column - (line == 1)), "E134", mistake.message, mistake.hint)


def call_by_output(definition: Definition) -> ast.expr:
    """With several outputs, the `call` is or gives a tuple, of which the name `OUTPUT_PLACE` then picks one."""
    tree = parse_call(definition)
    if not definition.outputs:
        return tree
    places: list[ast.expr] = [ast.Constant(place) for place in range(len(definition.outputs))]
    items = tree.elts if isinstance(tree, ast.Tuple) else [ast.Subscript(tree, each, ast.Load()) for each in places]
    choice = ast.Dict(list(places[: len(items)]), list(items))
    return ast.fix_missing_locations(ast.Subscript(choice, ast.Name(OUTPUT_PLACE, ast.Load()), ast.Load()))


def thresholds(definition: Definition) -> Iterator[str]:
    """The comparisons by which a `call` singles out sizes, or values of a param, with a number of its own."""
    numbers = {name for name, param in definition.params.items() if param.type != "bool"}
    for comparison in (node for node in ast.walk(parse_call(definition)) if isinstance(node, ast.Compare)):
        parts = list(ast.walk(comparison))
        names = {getattr(each, "id", "") for each in parts}
        attributes = {getattr(each, "attr", "") for each in parts}
        constants = [each.value for each in parts if isinstance(each, ast.Constant)]
        has_number = any(isinstance(each, int | float) and each not in (0, 1, 2) for each in constants)
        if has_number and (names & numbers or attributes & {"height", "width"}):
            yield ast.unparse(comparison)


class _Grammar:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.images = {*definition.inputs, "out"}
        self.values = {*definition.arguments, "channels"} - self.images

    def has_pixels(self, node: ast.expr) -> bool:
        """Whether its value may depend on pixels. Raises at anything outside the grammar."""
        match node:
            case ast.Constant():
                return False
            case ast.Name():
                return self._name(node)
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Tuple() | ast.List():
                return self._any(node.elts)
            case ast.IfExp():
                self._refuse_pixels(node.test, "a condition")
                return self._choice(node.test, [node.body, node.orelse])
            case ast.Starred():
                return self._refuse_pixels(node.value, "`*`")
        if not isinstance(node, _ON_PARAMS):
            raise _Mistake(node, f"`{ast.unparse(node):.40}` is not part of a `call`", "write a Python reference")
        for operand in ast.iter_child_nodes(node):
            if isinstance(operand, ast.expr):
                self._refuse_pixels(operand, "arithmetic")
        return False

    def _any(self, nodes: list[ast.expr]) -> bool:
        return sum(map(self.has_pixels, nodes)) > 0

    def _refuse_pixels(self, node: ast.expr, what: str) -> bool:
        if self.has_pixels(node):
            raise _Mistake(node, f"a `call` cannot apply {what} to pixels", _NO_ARITHMETIC)
        return False

    def _name(self, node: ast.Name) -> bool:
        if node.id not in self.values and node.id not in self.definition.inputs:
            known = [*self.definition.inputs, *sorted(self.values)]
            raise _Mistake(node, f"`{node.id}` is not an input, param or option", suggest(node.id, known))
        return node.id in self.definition.inputs

    def _attribute(self, node: ast.Attribute, is_called: bool = False) -> bool:
        owner = node.value
        if node.attr.startswith("_"):
            raise _Mistake(node, f"`{node.attr}` is private", "use a library's public names")
        if isinstance(owner, ast.Name) and owner.id in self.images:
            if is_called or node.attr not in IMAGE_ATTRIBUTES:
                hint = f"pass it to a library's function, as in `PIL.Image.Image.crop({owner.id}, box)`"
                raise _Mistake(node, f"an image has only {', '.join(IMAGE_ATTRIBUTES)}", hint)
            return False
        if isinstance(owner, ast.Name) and owner.id not in self.values:
            if owner.id == "opspec" or owner.id in sys.stdlib_module_names - {"math"}:
                raise _Mistake(owner, f"`{owner.id}` cannot be an oracle", "call an installed library, such as cv2")
            return False
        return self.has_pixels(owner) if is_called else self._refuse_pixels(owner, f"`.{node.attr}`")

    def _call(self, node: ast.Call) -> bool:
        arguments = [*node.args, *(keyword.value for keyword in node.keywords)]
        if any(keyword.arg is None for keyword in node.keywords):
            raise _Mistake(node, "`**` is not part of a `call`", "name each argument")
        if isinstance(node.func, ast.Name):
            if node.func.id not in HELPERS:
                hint = f"name it in full, as in `cv2.blur`, or use one of {', '.join(HELPERS)}"
                raise _Mistake(node.func, f"`{node.func.id}` is not a library's function", hint)
            for argument in arguments:
                self._refuse_pixels(argument, f"`{node.func.id}`")
            return False
        if isinstance(node.func, ast.Attribute):
            return self._attribute(node.func, is_called=True) | self._any(arguments)
        return self._refuse_pixels(node.func, "a call") | self._any(arguments)

    def _subscript(self, node: ast.Subscript) -> bool:
        self._refuse_pixels(node.slice, "an index")
        if isinstance(node.value, ast.Dict):
            for key in node.value.keys:
                if key is None:
                    raise _Mistake(node.value, "`**` is not part of a `call`", "list each key")
                self._refuse_pixels(key, "an index")
            return self._choice(node.slice, node.value.values)
        is_item = isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, int)
        if is_item and isinstance(node.value, ast.Call):
            return self.has_pixels(node.value)
        return self._refuse_pixels(node.value, "an index")

    def _choice(self, selector: ast.expr, alternatives: list[ast.expr]) -> bool:
        """A choice by a number could keep the library away from the very values at which an operator is wrong."""
        if not self._any(alternatives):
            return False
        for node in ast.walk(selector):
            param = self.definition.params.get(node.id) if isinstance(node, ast.Name) else None
            if (param and param.type != "bool") or getattr(node, "attr", "") in ("height", "width"):
                hint = "choose by an option, a bool, the dtype or the channels"
                raise _Mistake(node, f"`{ast.unparse(node)}` cannot choose what is done to pixels", hint)
        return True
