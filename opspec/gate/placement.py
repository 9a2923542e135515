"""Arrays placed in memory as callers place them, between guard bands."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.dtypes import Array

VIEWS = ("packed", "pitched", "offset", "strided")
_GUARD_BYTES = 1024
_ALIGNMENT = 16


@dataclass
class Placed:
    """A view into a block of bytes, on the host or with `on_gpu` on the current device."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    strides: tuple[int, ...]
    offset: int
    memory: Any
    on_gpu: bool

    @property
    def array(self) -> Any:
        if self.on_gpu:
            return gpu.cupy().ndarray(self.shape, self.dtype, self.memory.data + self.offset, self.strides)
        return self.within(self.memory)

    def within(self, block: Array) -> Array:
        return np.ndarray(self.shape, self.dtype, block, self.offset, self.strides)

    def read(self) -> Array:
        """A copy of the whole block, guard bands and padding included."""
        return np.array(self.memory.get() if self.on_gpu else self.memory)

    def write(self, block: Array) -> None:
        self.memory[...] = gpu.cupy().asarray(block) if self.on_gpu else block

    def poison(self, number: int) -> Array:
        """Fill the block with a pattern, a different one in every byte for each number, and return it."""
        block = np.resize((np.arange(251) * 7 + 97 * number + 1).astype(np.uint8), self.memory.size)
        self.write(block)
        return block


def place(shape: tuple[int, ...], dtype: np.dtype[Any], axes: str, view: str, on_gpu: bool) -> Placed:
    """`pitched` rows are padded and aligned, `offset` ones are neither aligned nor equally misaligned, and `strided`
    arrays run backwards with gaps between their pixels."""
    size = dtype.itemsize
    skew = size if view == "offset" else 0
    strides, span, backwards = {}, size, 0
    for axis, count in zip(reversed(axes), reversed(shape), strict=True):
        if axis == "H" and view in ("pitched", "offset"):
            span = (span // _ALIGNMENT + 1) * _ALIGNMENT + skew
        if axis == "W" and view == "strided":
            span += size
        strides[axis] = span
        if axis in "HC" and view == "strided":
            strides[axis] = -span
            backwards += span * max(count - 1, 0)
        span *= max(count, 1)
    offset = _GUARD_BYTES + backwards + skew
    memory = (gpu.cupy() if on_gpu else np).zeros(span + 2 * _GUARD_BYTES + _ALIGNMENT, np.uint8)
    return Placed(shape, dtype, tuple(strides[axis] for axis in axes), offset, memory, on_gpu)


def place_values(values: Array, axes: str, view: str, on_gpu: bool) -> Placed:
    placed = place(values.shape, values.dtype, axes, view, on_gpu)
    block = placed.poison(2)
    placed.within(block)[...] = values
    placed.write(block)
    return placed
