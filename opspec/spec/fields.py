"""The kinds of value that a spec's keys take, with the spellings that people use for them."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import Annotated, Literal, TypeAlias, TypeVar

from pydantic import BeforeValidator, Field, GetPydanticSchema, PlainValidator, WrapValidator

MAX_CHANNELS = 16
ANY = "any"
_LONGEST_LISTED = 12

_Item = TypeVar("_Item")
_COUNT = {"type": "integer", "minimum": 1, "maximum": MAX_CHANNELS}
_DTYPE_PREFIXES = {"u": "uint", "i": "int", "s": "int", "f": "float", "fp": "float", "bf": "bfloat"}


class AnyChannels(tuple[int, ...]):
    """`channels: any`, as the counts that stand for all. The last is a run-time size where the semantics allow it."""


def _any_channels(value: object, validate: Callable[[object], tuple[int, ...]]) -> tuple[int, ...]:
    return AnyChannels((1, 2, 3, 4, 7)) if value in (ANY, [ANY]) else validate(value)


def canonical_dtype(value: object) -> object:
    """`UINT8` and `u8` are `uint8`."""
    if not isinstance(value, str):
        return value
    short = re.fullmatch(r"(u|i|s|fp?|bf)(8|16|32|64)", value.lower())
    return _DTYPE_PREFIXES[short[1]] + short[2] if short else value.lower()


def _upper_case(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


def _as_tuple(value: object) -> object:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _scalar(value: object) -> bool | int | float | str:
    if isinstance(value, bool | int | float | str):
        return value
    raise ValueError("expected one number, word or expression")


def _expression(value: object) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_expression, value)) + "]"
    return str(_scalar(value)).strip()


def _number(value: object) -> int | float:
    if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < float("inf"):
        return value
    raise ValueError("expected a finite number")


def shown_as(schema: dict[str, object]) -> GetPydanticSchema:
    """A copy for each field, since pydantic 2.10 writes a field's default into what `WithJsonSchema` shares."""
    return GetPydanticSchema(get_pydantic_json_schema=lambda *_: dict(schema))


Scalar: TypeAlias = Annotated[
    bool | int | float | str, PlainValidator(_scalar), shown_as({"type": ["boolean", "number", "string"]})
]
Expression: TypeAlias = Annotated[
    str, PlainValidator(_expression), shown_as({"type": ["boolean", "number", "string", "array"]})
]
Number: TypeAlias = Annotated[int | float, PlainValidator(_number), shown_as({"type": "number"})]
Text: TypeAlias = Annotated[str, Field(pattern=r"\S")]
Several: TypeAlias = Annotated[tuple[_Item, ...], BeforeValidator(_as_tuple)]
DtypeName: TypeAlias = Annotated[
    Literal["uint8", "int8", "uint16", "int16", "int32", "float16", "bfloat16", "float32", "bool", "int64"],
    BeforeValidator(canonical_dtype),
]
LayoutName: TypeAlias = Annotated[Literal["NHWC", "HWC", "NCHW", "CHW"], BeforeValidator(_upper_case)]
ChannelCount: TypeAlias = Annotated[int, Field(ge=1, le=MAX_CHANNELS)]
ChannelCounts: TypeAlias = Annotated[
    Several[ChannelCount],
    Field(min_length=1),
    WrapValidator(_any_channels),
    shown_as({"anyOf": [{"const": ANY}, _COUNT, {"type": "array", "items": _COUNT, "minItems": 1}]}),
]
OptionValue: TypeAlias = bool | int | float | str


def abridged(values: Sequence[OptionValue], word: Callable[[OptionValue], str] = str) -> list[str]:
    """The values as words, with a long run of evenly spaced whole numbers at their end cut to `3, 5, …, 99`."""
    words, start = list(map(word, values)), len(values)
    if all(type(value) is int for value in values):
        steps = [int(after) - int(before) for before, after in pairwise(values)]
        start = len(steps) - len(list(takewhile(lambda step: step == steps[-1], reversed(steps))))
    return words if len(values) - start <= _LONGEST_LISTED else [*words[: start + 2], "…", words[-1]]
