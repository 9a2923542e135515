"""Evaluating an `oracle.call`. opspec/spec/oracle_call.py has held it to the grammar."""

import ast
import builtins
import importlib
import inspect
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import images
from .trace import Trace
from .walls import Walls

_IN_PLACE = ("PIL.Image.Image.paste", "PIL.Image.Image.alpha_composite")


class NotALibrary(Exception):
    """A name leads into the project, or out of the library that it starts in."""


@dataclass(frozen=True)
class _Pixels:
    """An input, or anything that was made from one."""

    value: Any


@dataclass(frozen=True)
class _Member:
    """Something that a dotted name stands for."""

    value: Any
    name: str


class Expression:
    def __init__(self, tree: ast.expr, declared: list[str], per_channel: bool, walls: Walls) -> None:
        self.tree, self.declared, self.per_channel, self.walls = tree, declared, per_channel, walls
        self.versions: dict[str, str] = {}
        self._members: dict[ast.AST, _Member] = {}
        self._compiled: dict[ast.expr, Any] = {}
        for node in ast.walk(tree):
            if name := self._dotted(node):
                self._members[node] = _Member(self._resolve(name), name)
        constants = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        walls.texts = [text.strip() for text in constants if isinstance(text, str)]

    def _dotted(self, node: ast.AST) -> str:
        parts: list[str] = []
        while isinstance(node, ast.Attribute):
            parts.insert(0, node.attr)
            node = node.value
        is_library = parts and isinstance(node, ast.Name) and node.id not in self.declared
        return ".".join([ast.unparse(node), *parts]) if is_library else ""

    def _resolve(self, name: str) -> Any:
        package, *parts = name.split(".")
        found: Any = importlib.import_module(package)
        if self.walls.is_own_code(getattr(found, "__file__", None) or next(iter(getattr(found, "__path__", [""])))):
            raise NotALibrary(f"`{package}` is part of the project")
        if package != "math":
            self.versions[package] = getattr(found, "__version__", "(no version)")
        for part in parts:
            is_submodule = hasattr(found, "__path__") and not hasattr(found, part)
            try:
                found = importlib.import_module(f"{found.__name__}.{part}") if is_submodule else getattr(found, part)
            except ModuleNotFoundError as error:
                if error.name != f"{found.__name__}.{part}":
                    raise
                raise AttributeError(f"`{found.__name__}` has no `{part}`") from None
            if package != "math" and _is_pythons_own(found):
                raise NotALibrary(f"`{name}` leads out of {package}")
        return found

    def answer(self, inputs: dict[str, Any], names: dict[str, Any], by_channel: list[str]) -> tuple[Any, Trace]:
        """`by_channel` are the inputs and params that have something for each channel."""
        if "bfloat16" in (names["out"].dtype, *self.walls.texts):
            images.learn_bfloat16()
        if not self.per_channel:
            try:
                return _Run(self, inputs, names).answer()
            except Exception as error:
                try:
                    return self._by_channel(inputs, names, by_channel)
                except Exception:
                    if isinstance(error, images.NeedsPlanes):
                        raise
                    raise error from None
        return self._by_channel(inputs, names, by_channel)

    def _by_channel(self, inputs: dict[str, Any], names: dict[str, Any], by_channel: list[str]) -> tuple[Any, Trace]:
        count = next(iter(inputs.values())).shape[2]
        planes, whole = [], Trace(only_echoes=True)
        for channel in range(count):
            own = {name: each[..., channel] if name in by_channel else each for name, each in inputs.items()}
            plane, trace = _Run(
                self, own, names | {name: names[name][channel].item() for name in by_channel if name not in inputs}
            ).answer()
            planes.append(plane)
            whole.hear(str(trace.heard))
            whole.own_work, whole.only_echoes = whole.own_work or trace.own_work, whole.only_echoes & trace.only_echoes
            whole.functions, whole.inputs = trace.functions or whole.functions, trace.inputs
        return np.dstack(planes), whole

    def operate(self, node: ast.expr, operands: list[Any]) -> Any:
        """Python's own meaning of an operator."""
        if node not in self._compiled:
            names = (ast.Name(f"operand{place}", ast.Load()) for place in range(len(operands)))
            fields = {key: _with_names(value, names) for key, value in ast.iter_fields(node)}
            body = ast.fix_missing_locations(ast.Expression(type(node)(**fields)))
            self._compiled[node] = compile(body, "<call>", "eval")
        return eval(self._compiled[node], {f"operand{place}": value for place, value in enumerate(operands)})

    def member(self, node: ast.expr) -> _Member | None:
        return self._members.get(node)


def _is_pythons_own(found: Any) -> bool:
    """An extension's functions may also say that they are from `builtins`."""
    home = found.__name__ if inspect.ismodule(found) else callable(found) and getattr(found, "__module__", None)
    if home == "builtins" and not inspect.ismodule(found):
        return any(found is each for each in vars(builtins).values())
    return str(home).partition(".")[0] in sys.stdlib_module_names


def _with_names(field: Any, names: Any) -> Any:
    if isinstance(field, list):
        return [_with_names(item, names) for item in field]
    return next(names) if isinstance(field, ast.expr) else field


class _Run:
    def __init__(self, expression: Expression, inputs: dict[str, Any], names: dict[str, Any]) -> None:
        self.expression, self.inputs, self.names, self.trace = expression, inputs, names, Trace()
        self.workers: list[str] = []  # the functions that changed pixels

    def answer(self) -> tuple[Any, Trace]:
        result, trace = self.value(self.expression.tree), self.trace
        if not isinstance(result, _Pixels):
            trace.own_work = "no input reaches the result"
        elif not trace.functions:
            trace.own_work = "no library is called"
        elif len(self.workers) > 1:
            trace.own_work = f"the pixels pass through {len(self.workers)} calls: {', '.join(self.workers)}"
        trace.only_echoes, trace.functions = not self.workers, self.workers or trace.functions
        value = getattr(result, "value", result)
        if isinstance(value, tuple | list):
            raise TypeError(f"the result has {len(value)} items; choose one, as in `[0]`")
        pixels, wanted = images.interleaved(value), np.dtype(self.names["out"].dtype)
        if images.is_pillow(value) and value.mode == "I" and wanted.kind in "iu" and wanted.name != "uint8":
            pixels = pixels.clip(np.iinfo(wanted).min, np.iinfo(wanted).max).astype(wanted)
        elif images.is_pillow(value) and value.mode == "F" and "float" in wanted.name:
            pixels = pixels.astype(wanted)
        return pixels, trace

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name() if node.id in self.inputs:
                self.trace.inputs.append(list(self.inputs).index(node.id))
                return _Pixels(self.inputs[node.id].copy())
            case ast.Name():
                return self.names[node.id]
            case ast.Attribute():
                return self._attribute(node)
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Tuple():
                return tuple(self._values(node.elts))
            case ast.List():
                return self._values(node.elts)
            case ast.Slice():
                return slice(*(part and self.value(part) for part in (node.lower, node.upper, node.step)))
            case ast.IfExp():
                return self.value(node.body if self.value(node.test) else node.orelse)
        operands = [self.value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
        return self.expression.operate(node, operands)

    def _values(self, nodes: list[ast.expr]) -> list[Any]:
        values: list[Any] = []
        for node in nodes:
            values += _plain(self.value(node.value)) if isinstance(node, ast.Starred) else [self.value(node)]
        return values

    def _attribute(self, node: ast.Attribute) -> Any:
        if member := self.expression.member(node):
            return member.value
        owner = self.names[node.value.id] if isinstance(node.value, ast.Name) else self.value(node.value)
        return _data(getattr(owner, node.attr), node.attr)

    def _subscript(self, node: ast.Subscript) -> Any:
        index = self.value(node.slice)
        if isinstance(node.value, ast.Dict):
            return self.value(self._entry(node.value, index))
        owner = self.value(node.value)
        if not isinstance(owner, _Pixels):
            return _plain_item(owner[index])
        if not isinstance(owner.value, tuple | list):
            raise TypeError(f"`[{index}]` takes one of several results, and this is one {type(owner.value).__name__}")
        return _Pixels(owner.value[index])

    def _entry(self, table: ast.Dict, wanted: Any) -> ast.expr:
        for key, entry in zip(table.keys, table.values, strict=True):
            if key is not None and self.value(key) == wanted:
                return entry
        raise LookupError(f"`{{...}}` has no key {wanted!r}")

    def _call(self, node: ast.Call) -> Any:
        arguments = self._values(node.args)
        keywords = {str(keyword.arg): self.value(keyword.value) for keyword in node.keywords}
        if isinstance(node.func, ast.Name):
            if node.func.id in ("list", "tuple") and np.isscalar(arguments[0]):  # one channel's element of a param
                arguments = [arguments]
            return getattr(builtins, node.func.id)(*map(_plain, arguments), **keywords)
        function, name, owner = self._function(node.func)
        given = [each.value for each in _pixels_in([owner, arguments, list(keywords.values())])]
        if not given:
            result = function(*arguments, **keywords)
            if not images.is_image(result) and not np.isscalar(result):  # an object, which may hide what it was told
                self._hear(name, arguments, keywords)
            return result
        self._hear(name, arguments, keywords)
        before = [np.array(images.interleaved(each)) for each in given if images.is_image(each)]
        adapted = _adapted(arguments, name)
        result = function(*adapted, **{key: _adapted(each, name) for key, each in keywords.items()})
        result = adapted[0] if name in _IN_PLACE else result
        if result is None and given:
            raise TypeError(f"{name} returns nothing")
        self.trace.functions.append(name)
        # Making an object of an image, or handing it on in another form, is no work on pixels.
        is_data = images.is_image(result) or isinstance(result, tuple | list) or np.isscalar(result)
        is_echo = images.is_image(result) and len(given) == len(before) == 1
        if is_data and not (is_echo and images.have_same_values(images.interleaved(result), before[0])):
            self.workers.append(name)
        return _Pixels(result)

    def _function(self, node: ast.expr) -> tuple[Any, str, Any]:
        """Also its name, and the object that it is a method of."""
        if member := self.expression.member(node):
            return member.value, member.name, None
        if isinstance(node, ast.Subscript) and isinstance(node.value, ast.Dict):
            return self._function(self._entry(node.value, self.value(node.slice)))
        if isinstance(node, ast.IfExp):
            return self._function(node.body if self.value(node.test) else node.orelse)
        owner = self.value(node.value if isinstance(node, ast.Attribute) else node)
        held = owner.value if isinstance(owner, _Pixels) else owner
        name = f"{type(held).__module__}.{type(held).__qualname__}"
        self.trace.hear(repr(list(map(images.fingerprint, images.leaves(None if owner is not held else held)))))
        if isinstance(node, ast.Attribute):
            return getattr(held, node.attr), f"{name}.{node.attr}", owner
        return held, name, owner

    def _hear(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> None:
        told = _mapped([arguments, list(keywords.items())], lambda _: "pixels")
        self.trace.hear(repr([name, *map(images.fingerprint, images.leaves(told))]))


def _data(value: Any, name: str) -> Any:
    if inspect.ismodule(value) or inspect.isframe(value):
        raise NotALibrary(f"`.{name}` leads out of the library")
    return value


def _plain(value: Any) -> Any:
    """OpenCV takes a colour as Python's numbers, and not as NumPy's."""
    return value.tolist() if isinstance(value, np.ndarray) else value


def _plain_item(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _pixels_in(value: Any) -> list[_Pixels]:
    if isinstance(value, tuple | list):
        return [each for item in value for each in _pixels_in(item)]
    return [value] if isinstance(value, _Pixels) else []


def _mapped(value: Any, change: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_mapped(item, change) for item in value)
    return change(value.value) if isinstance(value, _Pixels) else value


def _adapted(value: Any, library: str) -> Any:
    return _mapped(value, lambda each: images.for_library(each, library) if images.is_image(each) else each)
