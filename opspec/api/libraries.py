"""The array libraries whose memory opspec reads and allocates directly. `core/python/libraries.cpp` uses these."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from opspec.api import gpu
from opspec.api.host_workspace import keeping_workspaces
from opspec.dtypes import Array, dtype_named
from opspec.errors import Code, InvalidArgument

HOST = -1


@dataclass(frozen=True)
class InMemory:
    """Has a host back end treat a param as a GPU treats a device array: read by the kernel, and clamped."""

    array: Any


class Memory(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    dtype: Any
    device: int

    @classmethod
    def of(cls, array: Array) -> "Memory":
        return cls(array.ctypes.data, array.shape, array.strides, array.dtype, HOST)


class Described(NamedTuple):
    """An array that the core cannot read by itself. Results come from `library`, and follow its current stream."""

    library: "Library"
    memory: object  # a `Memory`, or a DLPack capsule
    is_writable: bool
    stream: int | None = None  # on which its producer says that it is in use
    owner: object = None


class Allocator(NamedTuple):
    """`function` makes an uninitialised array, given a shape, perhaps strides in elements, and `dtype`."""

    function: Callable[..., Any]
    dtype: object
    takes_strides: bool = False


class Library(ABC):
    note_write: Callable[[Any], None] | None = None

    @abstractmethod
    def allocator(self, dtype: str, device: int) -> Allocator:
        """For arrays that are used on the library's current stream. The device is the current one when it is called."""

    @abstractmethod
    def current_stream(self, device: int) -> int: ...


class _NumPy(Library):
    def allocator(self, dtype: str, device: int) -> Allocator:
        return Allocator(keeping_workspaces(np.empty) if dtype == "uint8" else np.empty, dtype_named(dtype).numpy)

    def current_stream(self, device: int) -> int:
        return 0


class _CuPy(Library):
    def allocator(self, dtype: str, device: int) -> Allocator:
        return Allocator(gpu.cupy().ndarray, dtype_named(dtype).numpy)

    def current_stream(self, device: int) -> int:
        handle: int = gpu.cupy().cuda.get_current_stream(device).ptr
        return handle

    def array_and_memory_types(self) -> tuple[type, type]:
        return gpu.cupy().ndarray, gpu.cupy().cuda.MemoryPointer


class Torch(Library):
    """Where the public form of a function costs as much as the rest of a call, this takes the one Inductor uses."""

    def __init__(self) -> None:
        torch = self.torch = sys.modules["torch"]
        self.is_negated = torch.Tensor.is_neg
        self.note_write = torch.autograd.graph.increment_version  # so that autograd objects if it saved the tensor
        self.current_stream = getattr(torch._C, "_cuda_getCurrentRawStream", self.current_stream)  # type: ignore[method-assign]

    def allocator(self, dtype: str, device: int) -> Allocator:
        place = self.torch.device("cpu") if device == HOST else self.torch.device("cuda", device)

        def empty(shape: tuple[int, ...], strides: tuple[int, ...], dtype: object) -> Any:
            return self.torch.empty_strided(shape, strides, dtype=dtype, device=place)

        quicker = getattr(self.torch._C._dynamo.guards, f"_empty_strided_{place.type}", empty)
        if device == HOST and dtype == "uint8":
            quicker = keeping_workspaces(quicker)
        return Allocator(quicker, getattr(self.torch, dtype), takes_strides=True)

    def current_stream(self, device: int) -> int:
        return int(self.torch.cuda.current_stream(device).cuda_stream)

    def is_plain(self, kind: Any) -> bool:
        """A class with its own dispatch, such as FakeTensor or MaskedTensor, may have no memory or mean more by it."""
        return bool(kind.__torch_dispatch__ is self.torch.Tensor.__torch_dispatch__)

    def describe(self, tensor: Any, label: str) -> Described:
        if problem := self._problem(tensor):
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"{label} {problem}")
        strides = tuple(stride * tensor.element_size() for stride in tensor.stride())
        device = tensor.get_device() if tensor.is_cuda else HOST
        return Described(self, Memory(tensor.data_ptr(), tuple(tensor.shape), strides, tensor.dtype, device), True)

    def _problem(self, tensor: Any) -> str:
        if not self.is_plain(type(tensor)):
            return f"is a {type(tensor).__name__}, which is more than its memory; pass a plain tensor"
        if tensor.requires_grad and self.torch.is_grad_enabled():
            return "requires grad, and opspec has none: `detach()` it"
        if tensor.layout is not self.torch.strided or tensor.is_nested or not (tensor.is_cuda or tensor.is_cpu):
            return "must be dense, and on the CPU or a CUDA device"
        if tensor.is_neg():
            return "is a lazily negated view: `resolve_neg()` it"
        try:
            has_memory = tensor.untyped_storage().data_ptr() or not tensor.numel()
        except RuntimeError:
            has_memory = False
        return "" if has_memory else "has no memory of its own, as happens under `torch.func`; use `torch.compile`"


NUMPY, CUPY = _NumPy(), _CuPy()
_torch = cache(Torch)


class Road(IntEnum):
    """How the core reads a type's values. See its `Road`."""

    BUFFER = 0
    CUPY = 1
    TORCH = 2
    DESCRIBED = 3
    FOREIGN = 4
    IN_MEMORY = 5
    INTEGER = 6
    REAL = 7


def classify(kind: type) -> tuple[Road, Library | None]:
    """Looks only among modules that are loaded already: an array's library must be."""
    if issubclass(kind, np.ndarray):
        return Road.DESCRIBED if is_masked(kind) else Road.BUFFER, NUMPY
    if "cupy" in sys.modules and issubclass(kind, sys.modules["cupy"].ndarray):
        return Road.CUPY, CUPY
    if "torch" in sys.modules and issubclass(kind, sys.modules["torch"].Tensor):
        return Road.TORCH if _torch().is_plain(kind) else Road.DESCRIBED, _torch()
    if issubclass(kind, int | np.integer | np.bool_) and not issubclass(kind, np.timedelta64):
        return Road.INTEGER, None
    if issubclass(kind, float | np.floating):
        return Road.REAL, None
    return Road.IN_MEMORY if kind is InMemory else Road.FOREIGN, None


def library_of(array: object) -> Library | None:
    return classify(type(array))[1]


def is_masked(kind: type) -> bool:
    return "numpy.ma" in sys.modules and issubclass(kind, sys.modules["numpy.ma"].MaskedArray)


def has_a_mask(label: str) -> InvalidArgument:
    return InvalidArgument(Code.UNSUPPORTED_ARRAY, f"{label} has a mask, which operators would ignore")


def is_recording(torch: Any, images: tuple[Any, ...], arguments: dict[str, Any]) -> bool:
    """Whether torch is making a graph of a call on its tensors, which must then go through the custom op."""
    if torch.compiler.is_dynamo_compiling():
        return True
    state = torch._C
    if not (state._len_torch_dispatch_stack() or state._is_tracing() or state._is_torch_function_mode_enabled()):
        return False
    is_watched = state._len_torch_dispatch_stack() or state._dispatch_tls_is_dispatch_key_included(
        state.DispatchKey.PreDispatch
    )
    values = [
        item for each in (*images, *arguments.values()) for item in (each if isinstance(each, list | tuple) else [each])
    ]
    if not any(isinstance(each, torch.Tensor) for each in values):
        return False
    if state._is_tracing():
        raise InvalidArgument(
            Code.BAD_STATE, "torch.jit.trace is unsupported: it would record no operator. Use torch.export"
        )
    return bool(is_watched)
