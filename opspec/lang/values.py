"""What a name can hold while semantics are lowered.

A Python number or string is known at compile time, an `Expr` at run time, and a tuple is a vector of either.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from opspec.dtypes import dtype_named
from opspec.errors import Diagnostic
from opspec.ir.expr import Expr, Operand
from opspec.ir.nodes import COLUMNS, ROWS, Op, Type
from opspec.ir.program import ANY_CHANNELS, Buffer, Program
from opspec.spec.source import KeyPath, Source

Value: TypeAlias = (
    "Operand | str | tuple[Value, ...] | Channels | Rows | Span | Image | Table | Function | Accumulator | Unusable"
)


@dataclass(frozen=True)
class Origin:
    """The scalar of a spec file that some code was read from."""

    source: Source
    path: KeyPath

    def diagnostic(self, node: ast.AST, code: str, message: str, help: str) -> Diagnostic:
        line = getattr(node, "lineno", 1)
        column = self._characters(line, getattr(node, "col_offset", 0))
        return self.source.at(self.source.inside(self.path, line, column), code, message, help)

    def _characters(self, line: int, offset: int) -> int:
        """Python's parser counts columns in bytes."""
        lines = self.source.place(self.path).text.split("\n")
        if line > len(lines) or lines[line - 1].isascii():
            return offset
        return len(lines[line - 1].encode()[:offset].decode(errors="ignore"))


class LangError(Exception):
    """A mistake in semantics. The innermost expression that it passes through gives it a place."""

    def __init__(self, message: str, help: str, code: str = "E210") -> None:
        super().__init__(message)
        self.message, self.help, self.code = message, help, code
        self.diagnostic: Diagnostic | None = None

    def placed(self, origin: Origin, node: ast.AST) -> "LangError":
        self.diagnostic = self.diagnostic or origin.diagnostic(node, self.code, self.message, self.help)
        return self


class BudgetExceeded(LangError):
    """Lowering must stop here, whatever else there is to try or to report."""


class NeedsChannelCount(Exception):
    """This cannot be said with the channel count as a run-time size, so each count gets code of its own."""


class AlreadyReported(Exception):
    """A name was used whose own statement has an error."""


@dataclass(frozen=True)
class Unusable:
    """A name that has no one value here. With no reason, the cause has been reported already."""

    reason: str = ""
    help: str = ""


@dataclass(frozen=True)
class Channels:
    """A vector as long as a run-time channel count. `each` is its element at the variable `Program.channel`."""

    each: Operand


@dataclass(frozen=True, eq=False)
class Rows:
    """A param whose first axis has any length. `shape` is that of a row."""

    count: Expr
    row: Callable[[Expr], Value]
    shape: tuple[int, ...]


@dataclass(frozen=True)
class Span:
    """A `range` with a run-time bound."""

    start: Expr
    stop: Expr
    step: int


@dataclass(frozen=True)
class Loop:
    """The terms that a kept loop gives on each turn."""

    counter: Expr
    terms: tuple["Term", ...]


@dataclass(frozen=True)
class Guarded:
    """A term that only counts where a condition holds."""

    condition: Expr
    term: "Term"


Term: TypeAlias = "Value | Loop | Guarded"


@dataclass(frozen=True)
class Accumulator:
    """Stands for a variable inside a kept `for` loop, and collects what the body adds to it."""

    name: str
    op: Op | None = None
    terms: tuple[Term, ...] = ()

    def extended(self, op: Op, *terms: Term) -> "Accumulator":
        if self.op not in (None, op):
            raise self.misuse()
        return Accumulator(self.name, op, (*self.terms, *terms))

    def misuse(self) -> LangError:
        name = self.name
        return LangError(
            f"a loop with a run-time bound can only accumulate into `{name}`",
            f"write one of `{name} += term`, `{name} = min({name}, term)` and `{name} = max({name}, term)`",
        )


@dataclass(frozen=True, eq=False)
class Image:
    """An input. `fill` is set when its border is constant."""

    program: Program
    buffer: Buffer
    border: str = "replicate"
    fill: tuple[Expr, ...] = ()

    def pixel(self, row: Expr | None = None, column: Expr | None = None) -> "tuple[Expr, ...] | Channels":
        elements = self.elements(row, column)
        return Channels(elements[0]) if self.buffer.is_open else elements

    def elements(self, row: Expr | None = None, column: Expr | None = None) -> tuple[Expr, ...]:
        graph = self.program.graph
        row, column = row or self.program.y, column or self.program.x
        height, width = graph[self.buffer.height], graph[self.buffer.width]
        rule = "replicate" if self.fill else self.border
        mapped = graph.border(rule, row, height, ROWS), graph.border(rule, column, width, COLUMNS)
        pixel = self.program.load(self.buffer, *mapped)
        if self.fill:
            inside = graph.node(Op.INSIDE, Type.BOOL, row, height, number=ROWS)
            inside &= graph.node(Op.INSIDE, Type.BOOL, column, width, number=COLUMNS)
            pixel = tuple(inside.select(value, fill) for value, fill in zip(pixel, self.fill, strict=True))
        return pixel

    def attributes(self) -> dict[str, Value]:
        graph = self.program.graph
        return image_attributes(self.buffer.dtype, self.buffer.channels or self.program.channel_count) | {
            "height": graph[self.buffer.height],
            "width": graph[self.buffer.width],
        }


def image_attributes(dtype_name: str, channels: "Expr | int") -> dict[str, Value]:
    dtype = dtype_named(dtype_name)
    return {"channels": channels, "dtype": dtype.name, "is_float": dtype.is_float, "max": dtype.full_scale}


@dataclass(frozen=True, eq=False)
class Table:
    """The result of an earlier stage, with the indices given so far."""

    shape: tuple[Expr, ...]
    read: Callable[[tuple[Expr, ...]], tuple[Expr, ...]]
    holds_vectors: bool
    indices: tuple[Value, ...] = ()


@dataclass
class Scope:
    origin: Origin
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)

    def find(self, name: str) -> "Value | None":
        scope: Scope | None = self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return None

    def child(self) -> "Scope":
        return Scope(self.origin, self)


@dataclass(frozen=True, eq=False)
class Function:
    definition: ast.FunctionDef
    scope: Scope
    defaults: tuple[Value, ...]


def describe(value: Value) -> str:
    match value:
        case str():
            return f'the text "{value}"'
        case tuple():
            return f"a vector of {len(value)}"
        case Expr():
            return f"a run-time {('bool', 'integer', 'float', 'float')[value.type]}"
        case bool() | int() | float():
            return f"the number {value}"
        case Rows():
            return f"any number of rows of shape {list(value.shape)}"
        case Span():
            return "a range with a run-time bound"
    return {Image: "an image", Table: "a table", Function: "a function"}.get(type(value), "this value")


def plain(value: Value) -> Value:
    """An image used as a value is its pixel at the output position."""
    return value.pixel() if isinstance(value, Image) else value


def number(value: Value) -> Operand:
    """A scalar, or the one element of a vector."""
    value = plain(value)
    if isinstance(value, tuple) and len(value) == 1:
        return number(value[0])
    if isinstance(value, Expr | int | float):
        return value
    if isinstance(value, Accumulator):
        raise value.misuse()
    hints = {tuple: "pick one element, or reduce it with `any`, `all`, `min`, `max` or `sum`", Table: "index it fully"}
    raise LangError(f"expected a number, found {describe(value)}", hints.get(type(value), "use a number here"))


def integer(value: Value, purpose: str) -> "Expr | int":
    scalar = number(value)
    if isinstance(scalar, float) or (isinstance(scalar, Expr) and scalar.type.is_float):
        message = f"{purpose} must be an integer, not {describe(scalar)}"
        raise LangError(message, "convert it with `round`, `floor`, `ceil` or `trunc`, or divide with `//`")
    return scalar


def static_integer(value: Value, purpose: str) -> int:
    scalar = integer(value, purpose)
    if isinstance(scalar, Expr):
        raise LangError(f"{purpose} must be known at compile time", "use a literal or an option, not a param")
    return int(scalar)


def vector(value: Value) -> tuple[Value, ...]:
    value = plain(value)
    if isinstance(value, tuple):
        return value
    if isinstance(value, Channels):
        raise NeedsChannelCount
    if isinstance(value, Accumulator):
        raise value.misuse()
    if isinstance(value, Span | Rows):
        hint = "use it in a `for`, or in a comprehension passed straight to `sum`, `min`, `max`, `any` or `all`"
        raise LangError("a range with a run-time bound cannot be a list", hint)
    raise LangError(f"expected a vector, found {describe(value)}", "use a pixel, a list or a range here")


def as_items(value: Value) -> tuple[Value, ...]:
    """A vector's elements, or a scalar alone."""
    value = plain(value)
    return value if isinstance(value, tuple) else (value,)


def per_channel(value: Value, channels: int, purpose: str) -> list[Operand]:
    """Spread a scalar over the channels, or take a vector of just that many."""
    if isinstance(pixel := plain(value), Channels) and channels == ANY_CHANNELS:
        return [pixel.each]
    items, channels = as_items(value), channels or 1
    if len(items) not in (1, channels):
        raise LangError(f"{purpose} has {len(items)} values for {channels} channels", "give one, or one per channel")
    return [number(item) for item in items] * (channels // len(items))
