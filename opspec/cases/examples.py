"""A spec's literal examples, as calls."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from opspec.api.values import choose_option
from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, Dtype, dtype_named, saturate
from opspec.spec.fields import canonical_dtype
from opspec.spec.matrix import default_options, pixel_types
from opspec.spec.model import Spec
from opspec.spec.rules import EXAMPLE_DTYPE_KEY


@dataclass(frozen=True)
class Example:
    configuration: Configuration
    images: list[Array]
    params: dict[str, Any]
    out: Array


def read_example(spec: Spec, written: dict[str, Any]) -> list[Example]:
    """One for each output. Raises a ValueError that says what is wrong with it."""
    definition = spec.definition
    source = _pixels(written, spec.first_input)
    channels = source.shape[2]
    named = canonical_dtype(written.get(EXAMPLE_DTYPE_KEY))
    support = definition.support
    types = [(dtype, channels) for dtype in support.dtypes] if support.takes_any_channels else pixel_types(support)
    fitting = [dtype for dtype, count in types if count == channels and named in (None, dtype)]
    if not fitting:
        raise ValueError(f"no supported cell has {channels} channels" + (f" of {named}" if named else ""))
    fitting.sort(key=lambda dtype: not _holds(dtype_named(dtype), source))
    chosen = {name: written.get(name, value) for name, value in default_options(definition).items()}
    options = {name: choose_option(name, definition.options[name], value) for name, value in chosen.items()}
    configuration = Configuration(spec, options, fitting[0], channels)
    if later := definition.open_inputs:
        guessed = zip(configuration.links[0].input_types, later, strict=True)
        configuration = replace(
            configuration, input_types=tuple((each[0], _pixels(written, name).shape[2]) for each, name in guessed)
        )
    images = [_stored(written, buffer.name, buffer.dtype) for buffer in configuration.inputs]
    params = {name: value for name, value in written.items() if name in definition.params}
    outputs, results = configuration.for_each_output(), written["out"]
    if not definition.outputs:
        results = {"out": results}
    elif isinstance(results, list):
        results = dict(zip(definition.outputs, results, strict=False))
    names = configuration.program.keys or list(results if isinstance(results, dict) else ())
    if not isinstance(results, dict) or len(results) != len(outputs) or results.keys() != set(names):
        raise ValueError(f"`out` must have the pixels of each output by its name: {', '.join(definition.outputs)}")
    pairs = zip(outputs, names, strict=True)
    return [Example(each, images, params, _stored(results, name, each.output.dtype)) for each, name in pairs]


def _pixels(written: dict[str, Any], name: str) -> Array:
    try:
        array = np.array(written[name], np.float64)
    except (ValueError, TypeError):
        raise ValueError(f"`{name}` is not a rectangular list of numbers") from None
    if array.ndim not in (2, 3) or not array.size:
        raise ValueError(f"`{name}` must be a list of rows, each a list of pixels")
    return np.atleast_3d(array)


def _holds(dtype: Dtype, values: Array) -> bool:
    return dtype.is_float or bool((saturate(values, dtype) == values).all())


def _stored(written: dict[str, Any], name: str, dtype_name: str) -> Array:
    values, dtype = _pixels(written, name), dtype_named(dtype_name)
    stored = saturate(values, dtype)
    if not _holds(dtype, values):
        raise ValueError(f"`{name}` holds {values[stored != values][0]:g}, which is not a {dtype_name} value")
    return stored
