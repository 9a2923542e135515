"""The rules for arrays that a call writes: their form, and what they may share memory with."""

from dataclasses import dataclass

import numpy as np

from opspec.api.call import Call, Description, Result, place_name
from opspec.api.images import Images, empty_list, read_images
from opspec.api.lists import Listed, traits_of
from opspec.dtypes import Array
from opspec.errors import Code, InvalidArgument

_OVERLAP_WORK = 100_000


def read_output(call: Call, result: Result, description: Description, name: str) -> Images:
    buffer, traits = result.buffer, traits_of(description)
    if isinstance(description, Listed) != result.is_list or len(traits) != len(result.shapes):
        wanted = (
            f"a list of {len(result.shapes)} arrays" if result.is_list else f"one array of shape {result.shapes[0]}"
        )
        raise InvalidArgument(Code.OUTPUT_MISMATCH, f"`{name}` must be {wanted}")
    checked = set()
    for index, (each, shape) in enumerate(zip(traits, result.shapes, strict=True)):
        if (each, shape) in checked:
            continue
        checked.add((each, shape))
        label = f"{name}[{index}]" if result.is_list else name
        dtype = each.dtype_name
        if each.device != call.device:
            message = f"`{label}` is on {place_name(each.device)}, but the inputs are on {place_name(call.device)}"
            raise InvalidArgument(Code.DEVICE_MISMATCH, message)
        if (dtype, tuple(each.shape)) != (buffer.dtype, shape):
            message = f"`{label}` is {dtype} {tuple(each.shape)}, and must be {buffer.dtype} {shape} ({result.axes})"
            raise InvalidArgument(Code.OUTPUT_MISMATCH, message)
        if not each.writable:
            raise InvalidArgument(Code.OUTPUT_READ_ONLY, f"`{label}` is read-only")
        if _overlaps_itself(shape, each.byte_strides, each.dtype.itemsize):
            raise InvalidArgument(Code.OUTPUT_OVERLAP, f"elements of `{label}` share memory, as in a broadcast array")
    return read_images(description, name, result.axes) if traits else empty_list(buffer.dtype, buffer.channels)


def _overlaps_itself(shape: tuple[int, ...], strides: tuple[int, ...], element_size: int) -> bool:
    covered = element_size
    for stride, size in sorted((abs(stride), size) for stride, size in zip(strides, shape, strict=True) if size > 1):
        if stride < covered:
            return 0 not in shape
        covered += stride * (size - 1)
    return False


@dataclass(frozen=True)
class _Piece:
    low: int
    high: int
    slot: int
    sample: int | None


class OverlapCheck:
    """Addresses change from call to call, so this runs on each; most calls leave after comparing intervals."""

    def __init__(self, call: Call, images: dict[str, Images], first_output: int) -> None:
        self.names, self.images, self.first_output = list(images), list(images.values()), first_output
        self.samples = call.samples
        self.in_place = call.plan.works_in_place
        self.extents = [_extents(each) for each in self.images]
        spans = [(int(low.min(initial=0)), int(high.max(initial=0))) for low, high in self.extents]
        outputs = range(first_output, len(spans))
        # Two spans meet when the difference of their addresses lies strictly between these bounds.
        self.pairs = [(a, b, spans[b][0] - spans[a][1], spans[b][1] - spans[a][0]) for a in outputs for b in range(a)]
        self._last_passed: list[int] = []
        self.has_output_list = any(self.images[slot].offsets is not None for slot in outputs)

    def check(self, addresses: list[int]) -> None:
        for a, b, low, high in self.pairs:
            if low < addresses[a] - addresses[b] < high:
                break
        else:
            if not self.has_output_list:
                return
        if addresses != self._last_passed:
            if not self._are_apart(addresses):
                self._exactly(addresses)
            self._last_passed = list(addresses)

    def _are_apart(self, addresses: list[int]) -> bool:
        """Whether no two arrays' spans meet, as with lists of arrays that were allocated one by one."""
        lows, highs = np.hstack([np.add(extents, at) for extents, at in zip(self.extents, addresses, strict=True)])
        return bool((np.sort(highs)[:-1] <= np.sort(lows)[1:]).all())

    def _exactly(self, addresses: list[int]) -> None:
        pieces = [
            _Piece(addresses[slot] + low, addresses[slot] + high, slot, None if images.offsets is None else sample)
            for slot, (images, extents) in enumerate(zip(self.images, self.extents, strict=True))
            for sample, (low, high) in enumerate(zip(*(ends.tolist() for ends in extents), strict=True))
            if low < high
        ]
        read: list[_Piece] = []
        written: list[_Piece] = []
        for piece in sorted(pieces, key=lambda piece: piece.low):
            written = [other for other in written if other.high > piece.low]
            is_output = piece.slot >= self.first_output
            if is_output:
                read = [other for other in read if other.high > piece.low]
            for other in written + read if is_output else written:
                self._check_pair(addresses, *sorted((piece, other), key=lambda each: each.slot))
            (written if is_output else read).append(piece)

    def _check_pair(self, addresses: list[int], other: _Piece, output: _Piece) -> None:
        a, b = (self.images[piece.slot].view(addresses[piece.slot], piece.sample) for piece in (other, output))
        is_same_view = (other.low, other.sample, a.shape, a.strides, a.itemsize) == (
            output.low,
            output.sample,
            b.shape,
            b.strides,
            b.itemsize,
        )
        if is_same_view and self.in_place and other.slot < self.first_output:
            return
        try:
            if not np.shares_memory(a, b, max_work=_OVERLAP_WORK):  # type: ignore[arg-type]
                return
        except np.exceptions.TooHardError:
            pass
        allowed = (
            "only the very same view may be written in place" if self.in_place else "this operator cannot work in place"
        )
        name = "another output" if other.slot >= self.first_output else f"`{self.names[other.slot]}`"
        raise InvalidArgument(Code.OUTPUT_OVERLAP, f"the output shares memory with {name}; {allowed}")


def _extents(images: Images) -> tuple[Array, Array]:
    """The first byte and the byte past the last, of each array, from the argument's address."""
    axes = [
        (images.height, images.row_stride),
        (images.width, images.pixel_stride),
        (images.channels, images.channel_stride),
    ]
    if images.offsets is None and images.count is not None:
        axes.append((images.count, np.asarray(images.step)))
    low = high = np.zeros(1, np.int64) if images.offsets is None else images.offsets
    is_empty = np.asarray(False)
    for size, stride in axes:
        reach = (np.asarray(size) - 1) * stride
        low, high, is_empty = low + np.minimum(reach, 0), high + np.maximum(reach, 0), is_empty | (size == 0)
    return low, np.where(is_empty, low, high + images.element_size)
