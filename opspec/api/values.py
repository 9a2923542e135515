"""Options and params in the spellings that the core does not read by itself."""

from typing import Any

import numpy as np

from opspec.api.libraries import Torch, has_a_mask, is_masked, library_of
from opspec.dtypes import Array, dtype_named
from opspec.errors import Code, InvalidArgument
from opspec.spec.fields import OptionValue, abridged
from opspec.spec.model import Option

_DEEPEST_LIST = 64  # NumPy's limit on axes


def choose_option(name: str, option: Option, value: Any) -> OptionValue:
    """A dtype may also be given as NumPy's, torch's or JAX's own object."""
    spellings = [value.item() if isinstance(value, np.generic) else value]
    if not isinstance(value, str | int | float | np.generic):
        spellings = [getattr(value, "__name__", str(value).removeprefix("torch."))]
    for known in option.values:
        if known in spellings:
            return known
    raise InvalidArgument(
        Code.BAD_OPTION, f"`{name}` cannot be {value!r}; use {', '.join(abridged(option.values, repr))}"
    )


def as_numbers(value: Any, name: str, kind: str) -> Array:
    """A host param as an array in a dtype that the core reads. `kind` is its type in the spec."""
    _check_items(value, f"`{name}`", 0)
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        message = f"`{name}` must be a number, or a rectangular array of them in one piece"
        raise InvalidArgument(Code.PARAM_SHAPE, message) from None
    if array.dtype.hasobject and all(isinstance(item, int | float) for item in array.flat):
        return np.asarray(np.clip(array, -1e308, 1e308), np.float64)  # integers past 64 bits
    if array.dtype.kind == "f" or array.dtype == dtype_named("bfloat16").numpy:
        return array.astype(np.float64)
    if array.dtype.kind not in "biu":
        raise InvalidArgument(Code.PARAM_TYPE, f"`{name}` must be {kind} values, not {value!r:.60}")
    return array.astype(array.dtype.newbyteorder("="))


def _check_items(value: Any, label: str, depth: int) -> None:
    """NumPy would drop a mask, and read a tensor that has no memory."""
    if isinstance(value, list | tuple):
        if depth == _DEEPEST_LIST:
            raise InvalidArgument(Code.PARAM_SHAPE, f"{label} is nested more than {_DEEPEST_LIST} deep")
        for item in {id(item): item for item in value if not isinstance(item, int | float)}.values():
            _check_items(item, label, depth + 1)
    elif is_masked(type(value)):
        raise has_a_mask(label)
    elif isinstance(library := library_of(value), Torch):
        library.describe(value, label)
