"""The spec format, as frozen models. The JSON Schema for editors is generated from these."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from opspec.spec.fields import (
    ANY,
    AnyChannels,
    ChannelCount,
    ChannelCounts,
    DtypeName,
    Expression,
    LayoutName,
    Number,
    OptionValue,
    Scalar,
    Several,
    Text,
    shown_as,
)
from opspec.spec.source import KeyPath, Source
from opspec.spec.yaml_reader import as_numbers

PixelType = tuple[str, int]
"""A dtype and a channel count."""


class Model(BaseModel):
    _NUMERIC_KEYS: ClassVar[tuple[str, ...]] = ()
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, data: Any) -> Any:
        """An optional key with nothing under it is absent, and numbers and truths have looser spellings."""
        if not isinstance(data, dict):
            return data
        typed = dict(data)
        for key in data.keys() & cls.model_fields.keys():
            declared = cls.model_fields[key]
            if data[key] is None and not declared.is_required():
                del typed[key]
            elif key in cls._NUMERIC_KEYS:
                typed[key] = as_numbers(data[key])
        return typed


class PartialCell(Model):
    """Cells to leave out of the matrix: those that match every key given."""

    dtype: DtypeName | None = None
    channels: ChannelCount | None = None
    layout: LayoutName | None = None


class Restriction(Model):
    """These dtypes, or these channel counts, are supported only with these values of options."""

    dtypes: Several[DtypeName] = ()
    channels: Several[ChannelCount] = ()
    options: dict[str, Several[Scalar]] = Field(min_length=1)

    def covers(self, dtype: str, channels: int) -> bool:
        return dtype in (self.dtypes or [dtype]) and channels in (self.channels or [channels])

    def __str__(self) -> str:
        pixels = [*self.dtypes, *(f"{count} channels" for count in self.channels)]
        choices = (f"`{name}` is {' or '.join(map(str, values))}" for name, values in self.options.items())
        return f"{', '.join(pixels)} only where {' and '.join(choices)}"


class Support(Model):
    """What the first input may be."""

    _NUMERIC_KEYS = ("varshape",)

    dtypes: Several[DtypeName] = Field(min_length=1)
    channels: ChannelCounts
    layouts: Several[LayoutName] = Field(default=("NHWC", "HWC", "NCHW", "CHW"), min_length=1)
    varshape: bool = True
    exclude: Several[PartialCell] = ()
    only: Several[Restriction] = ()
    planar_not_applicable: Text | None = None

    @property
    def takes_any_channels(self) -> bool:
        return isinstance(self.channels, AnyChannels)


class Input(Model):
    """An image argument. Later inputs match the first unless they say otherwise."""

    _NUMERIC_KEYS = ("latch",)

    doc: str = ""
    dtype: Expression | None = None
    channels: Expression | None = None
    size: Literal["same", "any"] = "same"
    border: Expression = "replicate"
    fill: Expression = "0"
    latch: bool = False

    @property
    def is_open(self) -> bool:
        """Whether the caller chooses its dtype or its channel count."""
        return ANY in (self.dtype, self.channels)


class Option(Model):
    """A compile-time choice: each value is its own kernel."""

    values: Several[Scalar] = Field(min_length=1)
    default: Scalar | None = None
    doc: str = ""


class Param(Model):
    """A run-time value: a new one never compiles anything."""

    _NUMERIC_KEYS = ("min", "max", "default")

    type: Literal["bool", "int", "float", "double", "sample", "seed"]
    shape: Several[Expression] = ()
    min: Number | None = None
    max: Number | None = None
    default: Any = None
    doc: str = ""


class Output(Model):
    """Expressions for the result. Each defaults to the first input's."""

    dtype: Expression | None = None
    channels: Expression | None = None
    height: Expression | None = None
    width: Expression | None = None


class NamedOutput(Output):
    """One of several results. In a pipeline it is the image named by `of`, by default that of its own name."""

    of: str | None = None
    when: Expression | None = None
    doc: str = ""


class Tolerance(Model):
    """How far a result may lie from the oracle's, and why."""

    _NUMERIC_KEYS = ("abs", "ulp")

    abs: Number | None = None
    ulp: Number | None = None
    reason: Text
    dtypes: Several[DtypeName] = ()
    options: dict[str, Several[Scalar]] = {}

    def applies(self, dtype: str, options: Mapping[str, OptionValue]) -> bool:
        if self.dtypes and dtype not in self.dtypes:
            return False
        return all(options.get(name) in values for name, values in self.options.items())


class Domain(Model):
    """Where the oracle can be trusted."""

    _NUMERIC_KEYS = ("finite", "max_size", "magnitude")

    finite: bool = False
    max_size: int | None = Field(default=None, ge=1)
    magnitude: Number | None = None
    where: Expression | None = None
    reason: Text


class Oracle(Model):
    """The outside authority on what the operator computes."""

    _NUMERIC_KEYS = ("per_channel", "store")

    call: Text | None = None
    per_channel: bool = False
    store: bool = False
    bytewise: Several[DtypeName] = ()
    cites: Text | None = None
    url: str | None = None
    note: str = ""
    reference: Text | None = None
    tolerance: Several[Tolerance] = ()
    domain: Domain | None = None

    @property
    def cites_function(self) -> bool:
        return re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", self.cites or "") is not None


class Bench(Model):
    """A job to time, on every supported dtype and layout unless it names some."""

    _NUMERIC_KEYS = ("height", "width", "batch", "varshape")

    height: int = Field(default=1080, ge=1)
    width: int = Field(default=1920, ge=1)
    batch: int | None = Field(default=None, ge=1)
    channels: ChannelCount | None = None
    dtypes: Several[DtypeName] = ()
    layouts: Several[LayoutName] = ()
    out_layout: LayoutName | None = None
    varshape: bool = True
    args: dict[str, Any] = {}


def _empty_as_mapping(value: object) -> object:
    return {} if value is None else value


_ACTIONS = ("let", "require", "switch", "take")


class Step(Model):
    """`Name: {argument: value}` or one of the other actions. With none, it only chooses or names images."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[dict[str, Expression], BeforeValidator(_empty_as_mapping)]]

    sources: Several[str] = Field(default=(), alias="from")
    names: Several[str] = Field(default=(), alias="as")
    let: Text | None = None
    require: Expression | None = None
    take: Expression | None = None
    switch: Expression | None = None
    branches: Several[Several["Step"]] = ()
    size: Literal["same", "any"] = "same"

    @model_validator(mode="before")
    @classmethod
    def _one_action(cls, value: Any) -> Any:
        value = {value: {}} if isinstance(value, str) else value
        if not isinstance(value, dict) or not value:
            raise ValueError("expected an operator's name, or one `Name: {argument: value}`")
        # An operator may be called Take or Size, and its name is matched in any case.
        own = (*_ACTIONS, "branches", "size")
        value = {
            key.title() if key in own and isinstance(each, dict | None) else key: each for key, each in value.items()
        }
        if len(value.keys() - {"from", "as", "branches", "size"}) > 1:
            raise ValueError("expected an operator's name, or one `Name: {argument: value}`")
        return value

    @property
    def operator(self) -> str | None:
        return next(iter(self.__pydantic_extra__), None)

    @property
    def arguments(self) -> dict[str, str]:
        return next(iter(self.__pydantic_extra__.values()), {})


def _walk(steps: Sequence[Step], path: KeyPath) -> Iterator[tuple[KeyPath, Step]]:
    for index, step in enumerate(steps):
        yield (*path, index), step
        for number, branch in enumerate(step.branches):
            yield from _walk(branch, (*path, index, "branches", number))


class Definition(Model):
    """An image operator: a pure function from an output position to a pixel."""

    opspec: Literal[1]
    name: str
    summary: Text
    description: str = ""
    since: Annotated[str, shown_as({"type": ["string", "number"]})] | None = None
    family: Text | None = None
    support: Support
    alpha: Literal["channel", "aside", "weight"] = "channel"
    channel_order: Literal["rgb", "bgr"] = "rgb"
    inputs: dict[str, Annotated[Input, BeforeValidator(_empty_as_mapping)]] = Field(
        default_factory=lambda: {"src": Input()}, min_length=1
    )
    options: dict[str, Option] = {}
    params: dict[str, Param] = {}
    requires: Several[Expression] = ()
    output: Output = Field(default_factory=Output)
    outputs: Annotated[
        dict[str, Annotated[NamedOutput, BeforeValidator(_empty_as_mapping)]], shown_as({"type": ["object", "array"]})
    ] = {}
    returns: Literal["dict", "tuple"] = "dict"
    semantics: Text | None = None
    pipeline: Several[Annotated[Step, shown_as({"type": ["string", "object"]})]] = ()
    use: Several[Text] = ()
    reports: Several[str] = ()
    oracle: Oracle | None = None
    examples: Several[dict[str, Any]] = ()
    bench: Several[Bench] = ()

    @model_validator(mode="before")
    @classmethod
    def _values_of_params(cls, data: Any) -> Any:
        """A param's value is spelt in an example or a bench job as its default is."""
        if not isinstance(data, dict) or not isinstance(params := data.get("params"), dict):
            return data

        def read(given: object) -> object:
            if isinstance(given, list):
                return [read(each) for each in given]
            if not isinstance(given, dict):
                return given
            inner = {"args": read(given["args"])} if "args" in given else {}
            return given | inner | {name: as_numbers(given[name]) for name in given.keys() & params.keys()}

        return data | {key: read(data[key]) for key in data.keys() & {"examples", "bench"}}

    @model_validator(mode="before")
    @classmethod
    def _listed_outputs(cls, data: Any) -> Any:
        """`outputs: [a, b]` is returned as a tuple."""
        names = data.get("outputs") if isinstance(data, dict) else None
        if isinstance(names, list) and all(isinstance(each, str) for each in names) and len({*names}) == len(names):
            return {"returns": "tuple", **data, "outputs": dict.fromkeys(names)}
        return data

    @property
    def all_steps(self) -> list[tuple[KeyPath, Step]]:
        """In order, with those inside branches."""
        return list(_walk(self.pipeline, ("pipeline",)))

    @property
    def open_inputs(self) -> list[str]:
        return [name for name, image in self.inputs.items() if image.is_open]

    @property
    def arguments(self) -> dict[str, Param | Option]:
        return {**self.params, **self.options}

    @property
    def later_inputs(self) -> list[str]:
        return list(self.inputs)[1:]

    @property
    def has_latch(self) -> bool:
        return any(image.latch for image in self.inputs.values())

    @property
    def has_oracle_of_steps(self) -> bool:
        """Whether it is a pipeline that is held to its steps' oracles in order."""
        return bool(self.pipeline) and not (self.oracle and (self.oracle.call or self.oracle.cites))

    @property
    def has_reference(self) -> bool:
        """Whether a Python file is its oracle, or stands in for its `call` outside the domain."""
        if self.oracle and self.oracle.call:
            return self.oracle.reference is not None
        return not self.has_oracle_of_steps

    @property
    def tolerances(self) -> tuple[Tolerance, ...]:
        return self.oracle.tolerance if self.oracle else ()

    @property
    def domain(self) -> Domain | None:
        return self.oracle.domain if self.oracle else None


@dataclass(frozen=True, eq=False)
class Spec:
    """A definition, with its text and the specs that it names in `use` and `pipeline`."""

    definition: Definition
    source: Source
    path: Path
    linked: Mapping[str, "Spec"]
    narrowed_from: "Spec | None" = None  # with fewer option values, its code may name some that it no longer has

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def stem(self) -> str:
        return snake_case(self.name)

    @cached_property
    def digest(self) -> str:
        """Of its text, and the texts of the specs that it names."""
        parts = [self.source.text, *(spec.digest for spec in self.linked.values())]
        return hashlib.sha256("".join(parts).encode()).hexdigest()

    @property
    def output_names(self) -> list[str]:
        return list(self.definition.outputs)

    @property
    def is_its_text(self) -> bool:
        """Whether `digest` stands for all that it computes."""
        return self.narrowed_from is None

    @cached_property
    def keywords(self) -> tuple[str, ...]:
        """What a step of it may be given."""
        return (*self.definition.later_inputs, *self.definition.options, *self.definition.params)

    @property
    def steps(self) -> list["Spec"]:
        return [self.linked[step.operator] for _, step in self.definition.all_steps if step.operator]

    def at(self, types: Sequence[PixelType], options: Mapping[str, OptionValue]) -> "Spec":
        """The spec for inputs of these types. Only one that is traced from Python has several."""
        return self

    @property
    def first_input(self) -> str:
        return next(iter(self.definition.inputs))

    @property
    def reference_path(self) -> Path:
        oracle = self.definition.oracle
        named = oracle.reference if oracle else None
        return self.path.parent / (named or f"references/{self.path.stem}.py")


def snake_case(name: str) -> str:
    """`Nv12ToRgb` is `nv12_to_rgb`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()
