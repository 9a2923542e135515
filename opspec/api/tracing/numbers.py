"""A param, a size or a draw while a pipeline is traced. Arithmetic on it writes an expression with Python's meaning."""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from opspec.api.tracing.places import mistake
from opspec.api.tracing.recording import Block, Recording

KINDS = (bool, int, float)
_LONGEST_INLINE = 72
_OF_FLOATS = {"sqrt", "exp", "log", "log2", "sin", "cos", "tanh", "hypot"}


def _arithmetic(symbol: str, at_least: type = int, is_reflected: bool = False) -> Callable[["Number", Any], Any]:
    def method(self: "Number", other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        return compute(f"({{}} {symbol} {{}})", operands, at_least)

    return method


def _comparison(symbol: str) -> Callable[["Number", Any], Any]:
    return lambda self, other: compute(f"({{}} {symbol} {{}})", (self, other), bool, gives=bool)


@dataclass(frozen=True, eq=False, repr=False)
class Number:
    """A float is a double. `block` is None for a literal."""

    text: str
    kind: type
    block: Block | None = None
    shape: tuple[int | None, ...] = ()
    is_drawn: bool = False

    __add__, __radd__ = _arithmetic("+"), _arithmetic("+", is_reflected=True)
    __sub__, __rsub__ = _arithmetic("-"), _arithmetic("-", is_reflected=True)
    __mul__, __rmul__ = _arithmetic("*"), _arithmetic("*", is_reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("/", float), _arithmetic("/", float, is_reflected=True)
    __floordiv__, __rfloordiv__ = _arithmetic("//"), _arithmetic("//", is_reflected=True)
    __mod__, __rmod__ = _arithmetic("%"), _arithmetic("%", is_reflected=True)
    __lshift__, __rlshift__ = _arithmetic("<<"), _arithmetic("<<", is_reflected=True)
    __rshift__, __rrshift__ = _arithmetic(">>"), _arithmetic(">>", is_reflected=True)
    __and__ = __rand__ = _arithmetic("&", bool)
    __or__ = __ror__ = _arithmetic("|", bool)
    __xor__ = __rxor__ = _arithmetic("^", bool)
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    __eq__, __ne__ = _comparison("=="), _comparison("!=")

    def __repr__(self) -> str:
        return f"<traced {self.kind.__name__} {self.text}>"

    def __pow__(self, exponent: Any) -> Any:
        is_product = isinstance(exponent, int) and exponent >= 0 and (self.kind is not float or exponent <= 2)
        return (
            compute(f"({{}} ** {exponent})", (self,), int)
            if is_product
            else compute("pow({}, {})", (self, exponent), float)
        )

    def __rpow__(self, base: Any) -> Any:
        return compute("pow({}, {})", (base, self), float)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __neg__(self) -> Any:
        return compute("(-{})", (self,), int)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return compute("abs({})", (self,), int)

    def __invert__(self) -> Any:
        return compute("(not {})" if self.kind is bool else "(~{})", (self,), bool)

    def __round__(self, digits: int | None = None) -> Any:
        return self._whole("round") if digits is None else round(self * 10.0**digits) / 10.0**digits

    def __floor__(self) -> Any:
        return self._whole("floor")

    def __ceil__(self) -> Any:
        return self._whole("ceil")

    def __trunc__(self) -> Any:
        return self._whole("trunc")

    def _whole(self, rounding: str) -> Any:
        return compute(f"{rounding}({{}})", (self,), float, gives=int) if self.kind is float else self

    def __bool__(self) -> NoReturn:
        raise mistake(
            "Python cannot branch on a value that is known only when the pipeline is called",
            "use `opspec.switch` for images; for numbers `opspec.where`, `opspec.min`, `opspec.max`, `&`, `|` and `~`",
        )

    def __index__(self) -> NoReturn:
        raise mistake(
            "Python needs a plain number here, and this one is known only when the pipeline is called",
            "for `int` use `math.trunc` or `round`; for `math.sqrt`, `numpy.sqrt`; for an index, `opspec.take`; "
            "for a loop, a `Literal` option",
        )

    __int__ = __float__ = __index__

    def __len__(self) -> int:
        if not self.shape or self.shape[0] is None:
            raise mistake("this has no fixed length", "give the param a `shape`")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, tuple):
            return self[index[0]][index[1:]] if index else self
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        place = index if isinstance(index, Number) else as_number(range(len(self))[index])
        return derived(f"{self.text}[{place.text}]", self.kind, (self, place), self.shape[1:])

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        name = function.__name__
        if method == "__call__" and not keywords:
            if name in _OF_FLOATS or name == "arctan2":
                return compute(f"{name.replace('arc', 'a')}({', '.join(['{}'] * len(operands))})", operands, float)
            if name in _UFUNCS:
                return _UFUNCS[name](*map(as_number, operands))
        raise mistake(f"`numpy.{name}` cannot be traced", f"use one of {', '.join(sorted({*_OF_FLOATS, *_UFUNCS}))}")

    def __array_function__(self, function: Any, types: Any, operands: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if function is np.clip and len(operands) == 3:
            return compute("clamp({}, {}, {})", operands, int)
        raise mistake(f"`numpy.{function.__name__}` cannot be traced", "use lists, and `opspec.where`")


_UFUNCS: dict[str, Callable[..., Any]] = {
    "absolute": abs,
    "add": operator.add,
    "arctan": lambda value: compute("atan2({}, {})", (value, 1), float),
    "ceil": math.ceil,
    "deg2rad": lambda angle: angle * (math.pi / 180),
    "divide": operator.truediv,
    "equal": operator.eq,
    "floor": math.floor,
    "floor_divide": operator.floordiv,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "less": operator.lt,
    "less_equal": operator.le,
    "maximum": lambda *pair: compute("max({}, {})", pair, int),
    "minimum": lambda *pair: compute("min({}, {})", pair, int),
    "multiply": operator.mul,
    "negative": operator.neg,
    "not_equal": operator.ne,
    "power": lambda *pair: compute("pow({}, {})", pair, float),
    "rad2deg": lambda angle: angle * (180 / math.pi),
    "radians": lambda angle: angle * (math.pi / 180),
    "remainder": operator.mod,
    "rint": round,
    "subtract": operator.sub,
    "tan": lambda angle: np.sin(angle) / np.cos(angle),
    "trunc": math.trunc,
}


def is_traced(value: object) -> bool:
    return isinstance(value, Number) or (isinstance(value, list | tuple) and any(map(is_traced, value)))


def as_number(value: Any) -> Number:
    """A traced value, a plain one, or nested lists of either."""
    if isinstance(value, Number):
        return value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        items = list(map(as_number, value))
        if len({each.shape for each in items}) != 1:
            raise mistake("this list is empty, or its rows differ in length", "give a rectangular list of numbers")
        kind = max((each.kind for each in items), key=KINDS.index)
        return derived(f"[{', '.join(each.text for each in items)}]", kind, items, (len(items), *items[0].shape))
    if not isinstance(value, KINDS) or value != value:
        raise mistake(f"expected a number, found {value!r:.60}", "pass an image to an operator, not to arithmetic")
    kind = next(each for each in KINDS if isinstance(value, each))
    text = repr(kind(value)).replace("inf", "1e999")
    return Number(f"({text})" if text.startswith("-") else text, kind)


def derived(text: str, kind: type, operands: Sequence[Number], shape: tuple[int | None, ...] = ()) -> Number:
    """A long expression gets a name, in the outermost block that it can stand in."""
    blocks = [each.block for each in operands if each.block]
    made = Number(
        text,
        kind,
        max(blocks, key=lambda each: each.depth, default=None),
        shape,
        any(each.is_drawn for each in operands),
    )
    for block in blocks:
        (Recording.current() or block.recording).check_reach(block)
    return named(made, "value") if made.block and len(text) > _LONGEST_INLINE else made


def named(value: Number, stem: str) -> Number:
    assert value.block
    name = value.block.recording.fresh_name(stem)
    value.block.recording.add({"let": f"{name} = {value.text}"}, value.block)
    return replace(value, text=name)


def compute(form: str, operands: Sequence[Any], at_least: type, gives: type | None = None) -> Any:
    """`form` has a `{}` for each operand. They get one kind first, since the language would choose float32."""
    numbers = list(map(as_number, operands))
    shapes = {each.shape for each in numbers} - {()}
    if len(shapes) > 1:
        raise mistake(
            f"the shapes {' and '.join(map(str, sorted(shapes, key=str)))} cannot be combined", "index one of them"
        )
    kind = max(at_least, *(each.kind for each in numbers), key=KINDS.index)
    return derived(
        form.format(*(text_as(each, kind) for each in numbers)), gives or kind, numbers, next(iter(shapes), ())
    )


def as_float32(value: Any) -> Any:
    """Rounded, and still a double."""
    return compute("f64(f32({}))", (value,), float) if is_traced(value) else float(np.float32(value))


def text_as(number: Number, kind: type) -> str:
    is_double = number.kind is float and number.block and not number.shape
    return f"f64({number.text})" if kind is float and not is_double else number.text
