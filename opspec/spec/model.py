"""The spec format, as frozen models. The JSON Schema for editors is generated from these."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from opspec.spec.fields import (
    ChannelCount,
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
from opspec.spec.source import Source


class Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, defer_build=True)


class PartialCell(Model):
    """Cells to leave out of the matrix: those that match every key given."""

    dtype: DtypeName | None = None
    channels: ChannelCount | None = None
    layout: LayoutName | None = None


class Support(Model):
    """What the first input may be."""

    dtypes: Several[DtypeName] = Field(min_length=1)
    channels: Several[ChannelCount] = Field(min_length=1)
    layouts: Several[LayoutName] = Field(default=("NHWC", "HWC", "NCHW", "CHW"), min_length=1)
    varshape: bool = True
    exclude: Several[PartialCell] = ()
    planar_not_applicable: Text | None = None


class Input(Model):
    """An image argument. Later inputs match the first unless they say otherwise."""

    doc: str = ""
    dtype: Expression | None = None
    channels: Expression | None = None
    size: Literal["same", "any"] = "same"
    border: Expression = "replicate"
    fill: Expression = "0"
    latch: bool = False


class Option(Model):
    """A compile-time choice: each value is its own kernel."""

    values: Several[Scalar] = Field(min_length=1)
    default: Scalar | None = None
    doc: str = ""


class Param(Model):
    """A run-time value: a new one never compiles anything."""

    type: Literal["bool", "int", "float", "double", "sample"]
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


class Tolerance(Model):
    """How far a result may lie from the oracle's, and why."""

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

    finite: bool = False
    max_size: int | None = Field(default=None, ge=1)
    magnitude: Number | None = None
    where: Expression | None = None
    reason: Text


class Oracle(Model):
    """The outside authority on what the operator computes."""

    call: Text | None = None
    per_channel: bool = False
    store: bool = False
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

    height: int = Field(default=1080, ge=1)
    width: int = Field(default=1920, ge=1)
    batch: int | None = Field(default=None, ge=1)
    channels: ChannelCount | None = None
    dtypes: Several[DtypeName] = ()
    layouts: Several[LayoutName] = ()
    out_layout: LayoutName | None = None
    varshape: bool = True
    args: dict[str, Any] = {}


def _step_mapping(value: object) -> object:
    if isinstance(value, str):
        return {value: {}}
    if not isinstance(value, dict) or len(value) != 1:
        raise ValueError("expected an operator's name, or one `Name: {argument: value}`")
    return {name: arguments or {} for name, arguments in value.items()}


def _empty_as_mapping(value: object) -> object:
    return {} if value is None else value


Step = Annotated[
    dict[str, dict[str, Expression]],
    BeforeValidator(_step_mapping),
    shown_as({"type": ["string", "object"], "maxProperties": 1}),
]


class Definition(Model):
    """An image operator: a pure function from an output position to a pixel."""

    opspec: Literal[1]
    name: str
    summary: Text
    description: str = ""
    since: Annotated[str, shown_as({"type": ["string", "number"]})] | None = None
    support: Support
    channel_order: Literal["rgb", "bgr"] = "rgb"
    inputs: dict[str, Annotated[Input, BeforeValidator(_empty_as_mapping)]] = Field(
        default_factory=lambda: {"src": Input()}, min_length=1
    )
    options: dict[str, Option] = {}
    params: dict[str, Param] = {}
    requires: Several[Expression] = ()
    output: Output = Field(default_factory=Output)
    semantics: Text | None = None
    pipeline: Several[Step] = ()
    use: Several[Text] = ()
    reports: Several[str] = ()
    oracle: Oracle | None = None
    examples: Several[dict[str, Any]] = ()
    bench: Several[Bench] = ()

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

    @cached_property
    def keywords(self) -> tuple[str, ...]:
        """What a step of it may be given."""
        return (*self.definition.later_inputs, *self.definition.options, *self.definition.params)

    @property
    def steps(self) -> list["Spec"]:
        return [self.linked[name] for step in self.definition.pipeline for name in step]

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
