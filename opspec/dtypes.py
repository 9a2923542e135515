"""The element types that images, params and tables are stored in."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]

IMAGE_DTYPES = ("uint8", "int8", "uint16", "int16", "int32", "float16", "bfloat16", "float32", "bool", "int64")


@dataclass(frozen=True)
class Dtype:
    """An element type, with the finite values it holds."""

    name: str
    size: int
    is_float: bool
    lowest: float
    highest: float

    @property
    def full_scale(self) -> float:
        return 1.0 if self.is_float else self.highest

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(ml_dtypes.bfloat16 if self.name == "bfloat16" else self.name)


@cache
def dtype_named(name: str) -> Dtype:
    """Describe an image dtype, or one of the wider types that params and tables use."""
    if name == "bool":
        return Dtype(name, 1, False, 0, 1)
    if "float" in name:
        limits = ml_dtypes.finfo(ml_dtypes.bfloat16 if name == "bfloat16" else np.dtype(name))  # type: ignore[no-untyped-call]
        return Dtype(name, limits.bits // 8, True, float(limits.min), float(limits.max))
    bounds = np.iinfo(np.dtype(name))
    return Dtype(name, bounds.bits // 8, False, int(bounds.min), int(bounds.max))


def saturate(values: Array, dtype: Dtype) -> Array:
    """Convert values as a store to an image dtype does."""
    with np.errstate(all="ignore"):
        if dtype.is_float:
            return values.astype(np.float32).astype(dtype.numpy)
        if dtype.name == "bool":
            return np.asarray(values != 0)
        if dtype.name == "int64" and values.dtype.kind in "bi":
            return values.astype(np.int64)
        rounded = np.rint(np.nan_to_num(values.astype(np.float64), nan=0.0))
        if dtype.name == "int64":  # whose largest value is not a double
            return np.where(rounded >= 2.0**63, dtype.highest, np.maximum(rounded, dtype.lowest).astype(np.int64))
        return np.asarray(np.clip(rounded, dtype.lowest, dtype.highest), dtype.numpy)
