"""Whether two results are the same, and where they first differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.spec.model import Tolerance

_VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class Mismatch:
    """With no `position`, the two differ in shape or dtype."""

    position: tuple[int, int] | None
    got: str
    wanted: str
    note: str = ""


def mismatch(
    got: Array, wanted: Array, tolerances: Sequence[Tolerance] = (), signed_zero: bool = True
) -> Mismatch | None:
    """Compare HWC arrays bit for bit, except that any NaN equals any other."""
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return Mismatch(None, f"{got.dtype} {got.shape}", f"{wanted.dtype} {wanted.shape}")
    got, wanted = np.ascontiguousarray(got), np.ascontiguousarray(wanted)
    unsigned = np.dtype(f"u{got.itemsize}")
    differs = got.view(unsigned) != wanted.view(unsigned)
    if not differs.any():
        return None
    places = np.flatnonzero(differs)
    for start in range(0, len(places), _VALUES_AT_ONCE):
        chunk = places[start : start + _VALUES_AT_ONCE]
        wrong = chunk[_are_wrong(got.take(chunk), wanted.take(chunk), tolerances, signed_zero)]
        if len(wrong):
            y, x, _ = map(int, np.unravel_index(wrong[0], differs.shape))
            return Mismatch((y, x), show(got[y, x]), show(wanted[y, x]))
    return None


def _are_wrong(got: Array, wanted: Array, tolerances: Sequence[Tolerance], signed_zero: bool) -> Array:
    with np.errstate(all="ignore"):
        a, b = got.astype(np.float64), wanted.astype(np.float64)
        wrong = ~(np.isnan(a) & np.isnan(b)) & (signed_zero | (got != wanted))
        for tolerance in tolerances:
            distance = abs(a - b) if tolerance.ulp is None else abs(_steps(got) - _steps(wanted))
            wrong &= ~((distance <= (tolerance.abs or tolerance.ulp or 0)) & ~np.isnan(a) & ~np.isnan(b))
    return np.asarray(wrong)


def show(values: Array) -> str:
    if values.ndim:
        return f"[{', '.join(show(np.asarray(item)) for item in values)}]"
    return str(values.astype(np.float32) if dtype_named(values.dtype.name).is_float else values)


def _steps(values: Array) -> Array:
    """Each value's place among those that its dtype holds."""
    if not dtype_named(values.dtype.name).is_float:
        return values.astype(np.int64)
    bits = values.view(f"i{values.itemsize}").astype(np.int64)
    return np.where(bits < 0, -(bits & (2 ** (8 * values.itemsize - 1) - 1)), bits)
