"""One argument's images, as sizes and strides along named axes."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from opspec.api.frameworks import Traits
from opspec.api.lists import Listed
from opspec.dtypes import Array, dtype_named
from opspec.errors import Code, InvalidArgument
from opspec.ir.nodes import MAX_SIZE
from opspec.ir.program import symbol_name
from opspec.layouts import with_batch_axis

_DEFAULT_LAYOUTS = {2: "HW", 3: "HWC", 4: "NHWC"}
_ROW_ALIGNMENT = 16
_MEASURES = ("height", "width", "row_stride", "pixel_stride", "channel_stride")


@dataclass(frozen=True)
class Images:
    """Sizes and strides are 0-d when they hold for every sample, and otherwise have one entry for each.

    Samples start `step` bytes apart, or at `offsets`. With no `count`, the one image serves every sample.
    """

    dtype: str
    channels: int
    count: int | None
    height: Array
    width: Array
    row_stride: Array
    pixel_stride: Array
    channel_stride: Array
    _: KW_ONLY
    step: int = 0
    offsets: Array | None = None
    misalignment: int = 0
    axes: str = "HWC"

    @property
    def measures(self) -> tuple[Array, ...]:
        return self.height, self.width, self.row_stride, self.pixel_stride, self.channel_stride

    @property
    def element_size(self) -> int:
        return dtype_named(self.dtype).size

    @cached_property
    def is_interleaved(self) -> bool:
        adjacent = self.channels == 1 or (self.channel_stride == self.element_size).all()
        return bool(adjacent) and self._has_pixel_stride(self.channels * self.element_size)

    @cached_property
    def is_planar(self) -> bool:
        return self._has_pixel_stride(self.element_size) and not self.is_interleaved

    def _has_pixel_stride(self, stride: int) -> bool:
        return bool(((self.pixel_stride == stride) | (self.width <= 1)).all())

    def is_aligned(self, alignment: int, *strides: Array) -> bool:
        """Whether every sample's address, and the given strides, are multiples of the alignment."""
        starts = np.asarray(self.step) if self.offsets is None else self.offsets
        return self.misalignment % alignment == 0 and not any((each % alignment).any() for each in (starts, *strides))

    def starts(self, samples: int) -> Array:
        return np.arange(samples) * self.step if self.offsets is None else self.offsets

    def symbols(self, name: str) -> dict[str, Array]:
        return {symbol_name(name, key): value for key, value in zip(_MEASURES, self.measures, strict=True)}

    def view(self, address: int, sample: int | None) -> Array:
        """One sample as an HWC array; or for None, those of a batch as NHWC. It does not own the memory."""
        height, width, *steps = (int(each[sample] if each.ndim else each) for each in self.measures)
        shape = [height, width, self.channels]
        if sample is None:
            shape, steps = [1 if self.count is None else self.count, *shape], [self.step, *steps]
        else:
            address += self.step * sample if self.offsets is None else int(self.offsets[sample])
        interface = {"version": 3, "data": (address or 1, False), "shape": tuple(shape), "strides": tuple(steps)}
        raw = np.asarray(_Interface(interface | {"typestr": f"|V{self.element_size}"}))
        return raw.view(dtype_named(self.dtype).numpy)


@dataclass(frozen=True)
class _Interface:
    __array_interface__: dict[str, Any]


def read_images(description: tuple[Any, ...], name: str, layout: str | None) -> Images:
    """Name the axes of an array, or of each array in a non-empty list. A layout is never guessed from the sizes."""
    if not isinstance(description, Listed):
        return _read_array(Traits(*description), name, layout)
    item_layout = layout and with_batch_axis(layout, False)
    first = _read_array(Traits(*description.others[0]), f"{name}[0]", item_layout)
    measures = _measure_alike(description, first) or _measure_each(description, first, name, item_layout)
    sizes: dict[str, Any] = dict(zip(_MEASURES, measures, strict=True))
    return replace(first, count=len(description.offsets), offsets=np.array(description.offsets), **sizes)


def _measure_alike(listed: Listed, first: Images) -> list[Array] | None:
    """All the arrays at once, if they differ only in their sizes and strides, and none would be refused."""
    if len(listed.others) > 1 or first.count is not None or len(set(map(len, listed.shapes))) > 1:
        return None
    shapes, traits = np.array(listed.shapes), Traits(*listed.others[0])
    steps = np.where(shapes > 1, np.array(listed.strides) * traits.framework.stride_unit(traits.dtype), 0)
    sizes, strides = (dict(zip(first.axes, each.T, strict=True)) for each in (shapes, steps))
    if shapes.max() > MAX_SIZE or np.any(sizes.get("C", 1) != first.channels):
        return None
    return [sizes["H"], sizes["W"], strides["H"], strides["W"], strides.get("C", np.zeros_like(sizes["H"]))]


def _measure_each(listed: Listed, first: Images, name: str, layout: str | None) -> list[Array]:
    known: dict[Traits, Images] = {}
    measures = []
    for index, traits in enumerate(listed.items):
        item = known[traits] = known.get(traits) or _read_array(traits, f"{name}[{index}]", layout)
        if item.count is not None:
            raise InvalidArgument(Code.BAD_RANK, f"`{name}[{index}]` has rank 4, but a list holds single images")
        if (item.dtype, item.channels) != (first.dtype, first.channels):
            kinds = f"{item.dtype}x{item.channels}, but `{name}[0]` is {first.dtype}x{first.channels}"
            raise InvalidArgument(Code.INPUT_MISMATCH, f"`{name}[{index}]` is {kinds}")
        measures.append(item.measures)
    return list(np.array(measures).T)


def _read_array(traits: Traits, name: str, layout: str | None) -> Images:
    shape = tuple(traits.shape)
    axes = layout or _DEFAULT_LAYOUTS.get(len(shape), "")
    if len(shape) == 2 and len(axes) == 3:
        axes = "HW"
    if not axes or len(axes) != len(shape):
        wanted = f"layout {layout} has rank {len(layout)}" if layout else "use rank 2 (HW), 3 (HWC) or 4 (NHWC)"
        raise InvalidArgument(Code.BAD_RANK, f"`{name}` has shape {shape}; {wanted}")
    if max(shape) > MAX_SIZE:
        raise InvalidArgument(Code.BAD_SIZE, f"`{name}` has shape {shape}; each axis must be below 2^31")
    sizes = dict(zip(axes, shape, strict=True))
    # The stride of an axis with one entry means nothing, and must not spoil an alignment test.
    strides = {axis: stride for axis, stride in zip(axes, traits.byte_strides, strict=True) if sizes[axis] > 1}
    values = (sizes["H"], sizes["W"], *(strides.get(axis, 0) for axis in "HWC"))
    dtype = traits.dtype_name
    return Images(
        dtype,
        sizes.get("C", 1),
        sizes.get("N"),
        *map(np.asarray, values),
        step=strides.get("N", 0),
        misalignment=traits.misalignment,
        axes=axes,
    )


def empty_list(dtype: str, channels: int) -> Images:
    nothing = np.zeros(0, np.int64)
    return Images(dtype, channels, 0, nothing, nothing, nothing, nothing, nothing, offsets=nothing)


def workspace(dtype: str, channels: int, height: Array, width: Array, count: int | None) -> tuple[Images, int]:
    """Lay out interleaved images with aligned rows, and say how many bytes they take."""
    size = dtype_named(dtype).size
    pitch = -(-width * channels * size // _ROW_ALIGNMENT) * _ROW_ALIGNMENT
    if (height * pitch.astype(np.float64)).sum() * (count or 1) > 2**60:
        raise MemoryError("an intermediate image is larger than any memory")
    lengths = np.asarray(height * pitch)
    shared = dtype, channels, count, height, width, np.asarray(pitch), np.asarray(channels * size), np.asarray(size)
    if lengths.ndim:
        return Images(*shared, offsets=np.cumsum(lengths) - lengths), int(lengths.sum())
    return Images(*shared, step=0 if count is None else int(lengths)), int(lengths) * (1 if count is None else count)
