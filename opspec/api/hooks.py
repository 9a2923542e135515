"""What the core asks of Python about arrays and streams. It looks these names up in this module."""

from typing import Any

import numpy as np

from opspec.api import foreign, gpu
from opspec.api.foreign import is_on_device, like
from opspec.api.gpu import handle_of
from opspec.api.in_flight import keep_until
from opspec.api.libraries import NUMPY, Described, Torch, classify, has_a_mask, is_masked, library_of
from opspec.api.values import as_numbers

__all__ = [
    "NUMPY",
    "as_numbers",
    "classify",
    "describe",
    "device_count",
    "dtype_name",
    "handle_of",
    "is_on_device",
    "keep_until",
    "like",
]


def describe(value: Any, label: str, stream: object) -> Described:
    """`stream` is the call's, or None."""
    library = library_of(value)
    if isinstance(library, Torch):
        return library.describe(value, label)
    if is_masked(type(value)):
        raise has_a_mask(label)
    return foreign.describe(value, label, stream)


def device_count() -> int:
    return gpu.device_count()


def dtype_name(dtype: object) -> str:
    if isinstance(dtype, np.dtype):
        return dtype.name if dtype.isnative else dtype.str
    return str(dtype).removeprefix("torch.")
