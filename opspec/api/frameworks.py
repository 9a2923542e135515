"""The array libraries whose memory opspec reads and allocates directly."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opspec.api import gpu
from opspec.dtypes import dtype_named
from opspec.errors import Code, InvalidArgument


class Traits(NamedTuple):
    """All that a call's checks and launch geometry depend on. It does not keep the array alive."""

    framework: "Framework"
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in the framework's own unit
    dtype: Any
    device: int | None  # None for the host
    writable: bool
    misalignment: int  # of the address, past a multiple of 16

    @property
    def dtype_name(self) -> str:
        return self.framework.dtype_name(self.dtype)

    @property
    def byte_strides(self) -> tuple[int, ...]:
        unit = self.framework.stride_unit(self.dtype)
        return self.strides if unit == 1 else tuple(stride * unit for stride in self.strides)


Alike = tuple[list[int], tuple[tuple[int, ...], ...], tuple[tuple[int, ...], ...]]


class Framework(ABC):
    only_shapes_change = False  # whether all else about an array is fixed for life

    @abstractmethod
    def peek(self, array: Any) -> tuple[int, tuple[Any, ...]]:
        """The address, and the fields of `Traits` as a plain tuple: this runs on every call."""

    @abstractmethod
    def allocate(self, shape: tuple[int, ...], dtype: str, device: int | None) -> Any:
        """An uninitialised contiguous array, for use on the framework's current stream."""

    def reserve(self, size: int, device: int | None) -> tuple[int, Any]:
        """The address and the owner of some bytes, for use on the framework's current stream."""
        owner = self.allocate((size,), "uint8", device)
        return self.address(owner), owner

    def peek_alike(self, arrays: Sequence[Any]) -> Alike | None:
        """The addresses, shapes and strides of arrays whose other traits are all the first's; otherwise None."""
        return None

    def address(self, array: Any) -> int:
        return self.peek(array)[0]

    def current_stream(self, device: int) -> int:
        return 0

    def dtype_name(self, dtype: Any) -> str:
        return _numpy_dtype_name(dtype)

    def stride_unit(self, dtype: Any) -> int:
        """How many bytes a stride of 1 is."""
        return 1


class _NumPy(Framework):
    def peek(self, array: Any) -> tuple[int, tuple[Any, ...]]:
        address, read_only = array.__array_interface__["data"]
        return address, (self, array.shape, array.strides, array.dtype, None, not read_only, address & 15)

    def allocate(self, shape: tuple[int, ...], dtype: str, device: int | None) -> Any:
        return np.empty(shape, dtype_named(dtype).numpy)


class _CuPy(Framework):
    only_shapes_change = True

    def peek(self, array: Any) -> tuple[int, tuple[Any, ...]]:
        memory = array.data
        address = memory.ptr
        return address, (self, array.shape, array.strides, array.dtype, memory.device_id, True, address & 15)

    def peek_alike(self, arrays: Sequence[Any]) -> Alike | None:
        memories = [array.data for array in arrays]
        if len({array.dtype for array in arrays}) > 1 or len({memory.device_id for memory in memories}) > 1:
            return None
        shapes, strides = [array.shape for array in arrays], [array.strides for array in arrays]
        return [memory.ptr for memory in memories], tuple(shapes), tuple(strides)

    def allocate(self, shape: tuple[int, ...], dtype: str, device: int | None) -> Any:
        return gpu.cupy().empty(shape, dtype_named(dtype).numpy)

    def reserve(self, size: int, device: int | None) -> tuple[int, Any]:
        memory = gpu.cupy().cuda.alloc(size)
        return memory.ptr, memory

    def current_stream(self, device: int) -> int:
        handle: int = sys.modules["cupy"].cuda.get_current_stream(device).ptr
        return handle


class _Torch(Framework):
    def __init__(self) -> None:
        self.torch: Any = sys.modules["torch"]
        # The public form builds a Stream object, which costs as much as the rest of a call.
        self._raw_stream = getattr(self.torch._C, "_cuda_getCurrentRawStream", None)

    def peek(self, array: Any) -> tuple[int, tuple[Any, ...]]:
        if array.requires_grad and self.torch.is_grad_enabled():
            raise InvalidArgument(
                Code.UNSUPPORTED_ARRAY, "the tensor requires grad, and opspec has none: `detach()` it"
            )
        if array.layout is not self.torch.strided or not (array.is_cuda or array.is_cpu) or array.is_neg():
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, "a tensor must be dense, and on the CPU or a CUDA device")
        address = array.data_ptr()
        device = array.get_device() if array.is_cuda else None
        return address, (self, array.shape, array.stride(), array.dtype, device, True, address & 15)

    def peek_alike(self, arrays: Sequence[Any]) -> Alike | None:
        if len({(each.dtype, each.device, each.layout, each.requires_grad, each.is_neg()) for each in arrays}) > 1:
            return None
        self.peek(arrays[0])  # which refuses the tensors that have no address
        shapes, strides = [array.shape for array in arrays], [array.stride() for array in arrays]
        return [array.data_ptr() for array in arrays], tuple(shapes), tuple(strides)

    def allocate(self, shape: tuple[int, ...], dtype: str, device: int | None) -> Any:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device="cpu" if device is None else device)

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def current_stream(self, device: int) -> int:
        return int(self._raw_stream(device) if self._raw_stream else self.torch.cuda.current_stream(device).cuda_stream)

    def dtype_name(self, dtype: Any) -> str:
        return str(dtype).removeprefix("torch.")

    def stride_unit(self, dtype: Any) -> int:
        return int(dtype.itemsize)


@cache
def _numpy_dtype_name(dtype: np.dtype[Any]) -> str:
    """Cached because NumPy spells a name anew each time, which a list would pay for each of its arrays."""
    return dtype.name if dtype.isnative else dtype.str


NUMPY, CUPY = _NumPy(), _CuPy()
_torch = cache(_Torch)


def framework_of(array: object) -> Framework | None:
    return _framework_of_type(type(array))  # type: ignore[arg-type]


@cache
def _framework_of_type(kind: type) -> Framework | None:
    """Looks only among modules that are loaded already: an array's library must be."""
    if issubclass(kind, np.ndarray):
        return NUMPY
    if "cupy" in sys.modules and issubclass(kind, sys.modules["cupy"].ndarray):
        return CUPY
    if "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor):
        return _torch()
    return None
