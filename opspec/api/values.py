"""Options and params as callers give them."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from opspec.api import foreign
from opspec.api.frameworks import Traits, framework_of
from opspec.api.images import Images
from opspec.api.operands import InMemory
from opspec.dtypes import IMAGE_DTYPES, Array, dtype_named, saturate
from opspec.errors import Code, InvalidArgument
from opspec.ir.program import ParamSlot
from opspec.spec.fields import OptionValue
from opspec.spec.model import Option

_DEVICE_DTYPES = (*IMAGE_DTYPES, "bool", "uint32", "int64", "float64")
_PLAIN = frozenset({int, str, bool, type(None)})


def is_in_memory(value: Any) -> bool:
    """Whether a param is to be read by the kernel, and not by the host."""
    if isinstance(value, InMemory):
        return True
    framework = framework_of(value)
    if framework is not None:
        return Traits(*framework.peek(value)[1]).device is not None
    return not isinstance(value, type) and foreign.is_on_device(value)


def is_plain_array(value: Any) -> bool:
    """Whether it is a NumPy array whose bytes are its values."""
    return type(value) is np.ndarray and not value.dtype.hasobject


def freeze(value: Any) -> Hashable | None:
    """A key that is equal only for arguments with the same effect. None stands for a param in memory."""
    kind: Any = type(value)
    if kind in _PLAIN:
        return kind, value
    if kind is float:
        return value or repr(value)  # 0.0 == -0.0
    if kind is list or kind is tuple:
        items = set(map(type, value))
        if items == {int} or (items == {float} and 0.0 not in value):
            return kind, items.pop(), tuple(value)
        return kind, *map(freeze, value)
    if is_plain_array(value):
        return value.dtype, value.shape, value.tobytes()
    if is_in_memory(value):
        return None
    array = _as_array(value)
    return repr(value) if array.dtype.hasobject else (array.dtype, array.shape, array.tobytes())


def choose_option(name: str, option: Option, value: Any) -> OptionValue:
    """A dtype may also be given as NumPy's, torch's or JAX's own object."""
    spellings = [value.item() if isinstance(value, np.generic) else value]
    if not isinstance(value, str | int | float | np.generic):
        spellings = [getattr(value, "__name__", str(value).removeprefix("torch."))]
    for known in option.values:
        if known in spellings:
            return known
    raise InvalidArgument(Code.BAD_OPTION, f"`{name}` cannot be {value!r}; use {', '.join(map(repr, option.values))}")


def host_param(slot: ParamSlot, value: Any) -> Array:
    """The param's elements in its dtype; if it is given per sample, one row of them for each."""
    array = _as_numbers(slot, value)
    per_sample = _is_per_sample(slot, array.shape)
    _check_values(slot, array)
    dtype = dtype_named(slot.dtype)
    converted = saturate(array, dtype) if slot.kind == "sample" else array.astype(dtype.numpy)
    rows, columns = slot.rows_and_columns
    if per_sample:
        return converted.reshape(len(array), rows * columns)
    return np.full(slot.shape, converted).reshape(-1)


def device_dtype(name: str, traits: Traits) -> str:
    dtype = traits.dtype_name
    if dtype not in _DEVICE_DTYPES:
        raise InvalidArgument(Code.PARAM_TYPE, f"`{name}` is {dtype}; on a device use {', '.join(_DEVICE_DTYPES)}")
    return dtype


def device_param(slot: ParamSlot, traits: Traits) -> Images:
    """View the param as an image whose rows run along its last axis."""
    dtype = device_dtype(slot.name, traits)
    if slot.kind in ("int", "bool") and dtype_named(dtype).is_float:
        raise InvalidArgument(Code.PARAM_TYPE, f"`{slot.name}` takes integers, not {dtype}")
    shape, strides = list(traits.shape), list(traits.byte_strides)
    count, step = (shape.pop(0), strides.pop(0)) if _is_per_sample(slot, tuple(shape)) else (None, 0)
    if any(strides[axis] != strides[axis + 1] * shape[axis + 1] for axis in range(len(shape) - 2)):
        raise InvalidArgument(Code.PARAM_SHAPE, f"`{slot.name}` has more than two axes, so it must be contiguous")
    values = (*slot.rows_and_columns, *[0, 0, *strides][-2:], 0)
    return Images(dtype, 1, count, *map(np.asarray, values), step=step, misalignment=traits.misalignment)


def _as_array(value: Any) -> Array:
    if hasattr(value, "detach"):  # NumPy cannot read a torch bfloat16
        value = value.detach().float() if str(value.dtype).endswith("bfloat16") else value.detach()
    return np.asarray(value)


def _as_numbers(slot: ParamSlot, value: Any) -> Array:
    try:
        array = _as_array(value)
    except (ValueError, TypeError):
        message = f"`{slot.name}` must be a number, or a rectangular array of them in one piece"
        raise InvalidArgument(Code.PARAM_SHAPE, message) from None
    if array.dtype.hasobject and all(isinstance(item, int | float) for item in array.flat):
        array = np.clip(array, -1e308, 1e308)  # integers past 64 bits
        return np.asarray(array, np.float64)
    if array.dtype == dtype_named("bfloat16").numpy:
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise InvalidArgument(Code.PARAM_TYPE, f"`{slot.name}` must be {slot.kind} values, not {value!r:.60}")
    return array


def _is_per_sample(slot: ParamSlot, shape: tuple[int, ...]) -> bool:
    if shape in ((), slot.shape):
        return False
    if shape[1:] == slot.shape:
        return True
    per_sample = "(" + ", ".join(map(str, ("N", *slot.shape))) + ")"
    wanted = f"a scalar, {slot.shape}" if slot.shape else "a scalar"
    raise InvalidArgument(
        Code.PARAM_SHAPE, f"`{slot.name}` has shape {shape}; give {wanted} or, per sample, {per_sample}"
    )


def _check_values(slot: ParamSlot, array: Array) -> None:
    if not array.size:
        return
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InvalidArgument(Code.PARAM_RANGE, f"`{slot.name}` must be finite")
    if array.dtype.kind == "f" and slot.kind in ("int", "bool") and (array != np.floor(array)).any():
        raise InvalidArgument(
            Code.PARAM_TYPE, f"`{slot.name}` must be a whole number, not {array[array != np.floor(array)][0]}"
        )
    low, high, _ = slot.bounds
    if slot.kind == "float":  # compared as they are stored, so that float32(0.1) meets a bound of 0.1
        with np.errstate(over="ignore"):
            array, low, high = array.astype(np.float32), float(np.float32(low)), float(np.float32(high))
    for found, limit, word, breaks in ((array.min().item(), low, "least", -1), (array.max().item(), high, "most", 1)):
        if found * breaks > limit * breaks:
            raise InvalidArgument(Code.PARAM_RANGE, f"`{slot.name}` must be at {word} {limit:.10g}, not {found:.10g}")
