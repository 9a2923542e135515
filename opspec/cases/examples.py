"""A spec's literal examples, as calls."""

from dataclasses import dataclass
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


def read_example(spec: Spec, written: dict[str, Any]) -> Example:
    """Raises a ValueError that says what is wrong with it."""
    definition = spec.definition
    source = _pixels(written, spec.first_input)
    channels = source.shape[2]
    named = canonical_dtype(written.get(EXAMPLE_DTYPE_KEY))
    fitting = [
        dtype for dtype, count in pixel_types(definition.support) if count == channels and named in (None, dtype)
    ]
    if not fitting:
        raise ValueError(f"no supported cell has {channels} channels" + (f" of {named}" if named else ""))
    fitting.sort(key=lambda dtype: not _holds(dtype_named(dtype), source))
    chosen = {name: written.get(name, value) for name, value in default_options(definition).items()}
    options = {name: choose_option(name, definition.options[name], value) for name, value in chosen.items()}
    configuration = Configuration(spec, options, fitting[0], channels)
    images = [_stored(written, buffer.name, buffer.dtype) for buffer in configuration.inputs]
    params = {name: value for name, value in written.items() if name in definition.params}
    return Example(configuration, images, params, _stored(written, "out", configuration.output.dtype))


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
