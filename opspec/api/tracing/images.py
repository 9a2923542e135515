"""An image while a pipeline is traced, and what an operator makes of one."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from opspec.api.signature import CALL_KEYWORDS
from opspec.api.steps import check_names
from opspec.api.tracing.numbers import Number, as_number, is_traced, named
from opspec.api.tracing.places import mistake
from opspec.api.tracing.recording import Block, Recording
from opspec.api.values import choose_option
from opspec.dtypes import dtype_named
from opspec.errors import Code, InvalidArgument
from opspec.lang.lower import link_of, sketch
from opspec.spec.matrix import default_options
from opspec.spec.model import Spec


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """One sample's image. Its dtype and channel count are plain values, and its sizes are traced."""

    name: str
    block: Block

    def __repr__(self) -> str:
        return f"<traced image {self.name}>"

    @property
    def height(self) -> Any:
        return self._size("height")

    @property
    def width(self) -> Any:
        return self._size("width")

    @property
    def count(self) -> Any:
        """How many images `opspec.take` can choose from."""
        return self._size("count")

    @property
    def channels(self) -> int:
        return int(self.recording.fact(self.name, 1))

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self.recording.fact(self.name, 0)).numpy

    @property
    def is_float(self) -> bool:
        return dtype_named(self.dtype.name).is_float

    @property
    def max(self) -> float:
        return dtype_named(self.dtype.name).full_scale

    @property
    def shape(self) -> tuple[Any, Any, int]:
        """Height, width and channels, whatever the call's layout."""
        return self.height, self.width, self.channels

    @property
    def recording(self) -> Recording:
        recording = Recording.current() or self.block.recording
        recording.check_reach(self.block)
        return recording

    def _size(self, attribute: str) -> Number:
        is_input = self.name in self.recording.header["inputs"]
        return Number(f"{self.name}.{attribute}", int, self.block, is_drawn=self.recording.has_drawn and not is_input)

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        hint = "pass it to an operator, such as `ops.multiply` or `ops.crop`, or write a spec with semantics"
        raise mistake("a pipeline's function never sees pixels", hint)

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __getitem__ = __array__ = _refuse


def has_images(images: Sequence[Any], arguments: Mapping[str, Any]) -> bool:
    return any(isinstance(each, Image) or is_traced(each) for each in (*images, *arguments.values()))


def name_of(image: object, purpose: str) -> str:
    if not isinstance(image, Image):
        hint = "an image comes from the pipeline's positional arguments, or from an operator"
        raise mistake(f"{purpose} must be one of the pipeline's images, not {image!r:.60}", hint)
    image.recording.check_reach(image.block)
    return image.name


def as_written(number: Number) -> str:
    if number.block:
        (Recording.current() or number.block.recording).check_reach(number.block)
    return number.text


def apply(spec: Spec, source: object, arguments: Mapping[str, Any]) -> Any:
    """Record one operator's step. `arguments` has its later inputs too."""
    definition = spec.definition
    if stray := next((key for key in (*CALL_KEYWORDS, "stream") if key in arguments), None):
        raise mistake(f"a step takes no `{stray}`", "pass it when you call the pipeline")
    check_names(spec, arguments)
    for key in (*definition.later_inputs, *(key for key, each in definition.arguments.items() if each.default is None)):
        if key not in arguments:
            raise InvalidArgument(Code.MISSING_ARGUMENT, f"{spec.name} needs `{key}`")
    first = name_of(source, f"`{spec.first_input}` of {spec.name}")
    assert isinstance(source, Image)
    recording, options = source.recording, {}
    stem = recording.fresh_name(spec.stem)
    written: dict[str, Any] = {}
    for key, value in arguments.items():
        if key in definition.inputs:
            written[key] = name_of(value, f"`{key}` of {spec.name}")
        elif key in definition.params:
            written[key] = _param(recording, f"{stem}_{key}", value)
        elif is_traced(value):
            raise mistake(
                f"`{key}` is an option of {spec.name}, and is fixed when it compiles",
                "use a `Literal` or `opspec.switch`",
            )
        else:
            options[key] = choose_option(key, definition.options[key], value)
            written[key] = repr(options[key]) if isinstance(options[key], str) else options[key]
    keys = _output_keys(spec, source, options)
    names = [recording.fresh_name(f"{stem}_{number}") for number, _ in enumerate(keys, start=1)] or [stem]
    step = recording.add({"from": first, "as": names if keys else stem})
    step.operator, step.arguments = spec, written
    recording.reports += [name for name in definition.reports if name not in recording.reports]
    results = [Image(name, recording.blocks[-1]) for name in names]
    if not keys:
        return results[0]
    return tuple(results) if definition.returns == "tuple" else dict(zip(keys, results, strict=True))


def _param(recording: Recording, label: str, value: Any) -> Any:
    number = as_number(value)
    if not is_traced(value) and "e999" not in number.text:
        return copy.deepcopy(value) if _is_plain(value) else number.text
    if number.is_drawn and recording.reports_draws:
        as_written(number)
        number = named(replace(number, block=recording.blocks[-1]), label)
        recording.reports.append(number.text)
    return as_written(number)


def _is_plain(value: Any) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list | tuple) else type(value) in (bool, int, float)


def _output_keys(spec: Spec, source: Image, options: dict[str, Any]) -> list[str]:
    definition = spec.definition
    if not any(each.when for each in definition.outputs.values()):
        return list(definition.outputs)
    cell = source.dtype.name, source.channels
    program = sketch((link_of(spec, default_options(definition) | options, *cell),), *cell)
    return list(program.keys or map(str, range(len(program.outputs))))
