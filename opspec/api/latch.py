"""The stateful form of an operator that has latched inputs."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from operator import index
from threading import Lock
from types import TracebackType
from typing import Any, ClassVar, Self

import numpy as np

from opspec.api import foreign, gpu
from opspec.api.call import place_name
from opspec.api.frameworks import CUPY, NUMPY, Traits, framework_of
from opspec.api.lists import Listed
from opspec.api.operands import Operands
from opspec.api.operators import Operator
from opspec.dtypes import dtype_named
from opspec.errors import BackendUnavailable, Code, InvalidArgument
from opspec.ir.nodes import MAX_SIZE
from opspec.spec.matrix import pixel_types


class Latched:
    """Keeps the latest frame of each latched input. The first input passes through unchanged until all have had one.

    `cuda_device=None` runs on the host. `pixel` picks a (dtype, channels) pair where the spec supports several; other
    keywords are the operator's options and params.
    """

    operator: ClassVar[Operator]

    def __init__(
        self,
        width: int,
        height: int,
        cuda_device: int | None = 0,
        *,
        pixel: tuple[str, int] | None = None,
        **arguments: Any,
    ) -> None:
        self.width, self.height = _whole("width", width, 1), _whole("height", height, 1)
        self.cuda_device = None if cuda_device is None else _whole("cuda_device", cuda_device, 0)
        self._arguments = arguments
        (self._spec,) = self.operator.specs
        self._latched = [name for name, image in self._spec.definition.inputs.items() if image.latch]
        supported = pixel_types(self._spec.definition.support)
        if pixel not in (None, *supported):
            raise InvalidArgument(Code.UNSUPPORTED_CELL, f"`pixel` cannot be {pixel!r}; use one of {supported}")
        self._types = self.operator.input_types(*(pixel or supported[0]), **arguments)
        self._latches: dict[str, Any] | None = None
        self._filled: set[str] = set()
        self._last_work: Any = None
        self._lock = Lock()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.stop()

    def start(self) -> None:
        """Allocate the latches, which start empty."""
        with self._lock:
            if self._latches is not None:
                raise InvalidArgument(Code.BAD_STATE, f"{self._spec.name} is already started")
            if self.cuda_device is not None and self.cuda_device >= (count := gpu.device_count()):
                raise BackendUnavailable(f"there is no GPU {self.cuda_device}: this machine has {count}")
            with self._on_device():
                self._latches = {name: self._allocate(name) for name in self._latched}

    def stop(self) -> None:
        """Free the latches, once the work that uses them has ended. It does no harm to stop twice."""
        with self._lock:
            if self._latches is None:
                return
            with self._on_device():
                if self._last_work is not None:
                    self._last_work.synchronize()
                self._latches, self._last_work, self._filled = None, None, set()

    def push(self, /, *, stream: object = None, **frames: Any) -> Any:
        """Latch the latched inputs given. With the first input, return a new frame; otherwise None."""
        frames = {name: frame for name, frame in frames.items() if frame is not None}
        with self._lock:
            if self._latches is None:
                raise InvalidArgument(Code.BAD_STATE, f"{self._spec.name} is stopped; call start() first")
            operands = Operands()
            traits = {name: self._checked(name, operands.add(frame, name)) for name, frame in frames.items()}
            self._check_names(frames)
            addresses = dict(zip(frames, operands.addresses, strict=True))
            source = self._spec.first_input
            if source in frames:
                self.operator.check(**self._latches | frames, **self._arguments)  # before any latch changes
            with (
                self._on_device(),
                self._in_order(traits.get(source) or next(iter(traits.values())), operands, stream) as handle,
            ):
                for name in frames.keys() & self._latched:
                    self._copy(self._latches[name], addresses[name], handle)
                    self._filled.add(name)
                if source not in frames:
                    return None
                if self._filled.issuperset(self._latched):
                    return self.operator(**frames | self._latches, stream=handle, **self._arguments)
                return self._forward(frames[source], traits[source], addresses[source], handle)

    def _shape(self, name: str) -> tuple[int, int, int]:
        return self.height, self.width, self._types[name][1]

    def _allocate(self, name: str) -> Any:
        dtype = dtype_named(self._types[name][0]).numpy
        if self.cuda_device is None:
            return np.empty(self._shape(name), dtype)
        cupy = gpu.cupy()
        try:  # not from a pool, which would tie the memory to one stream
            memory = cupy.cuda.Memory(int(np.prod(self._shape(name), dtype=object)) * dtype.itemsize)
        except (cupy.cuda.runtime.CUDARuntimeError, OverflowError) as error:
            raise MemoryError(
                f"GPU {self.cuda_device} has no room for a {self.width}x{self.height} latch: {error}"
            ) from None
        return cupy.ndarray(self._shape(name), dtype, cupy.cuda.MemoryPointer(memory, 0))

    def _check_names(self, frames: dict[str, Any]) -> None:
        unlatched = self._types.keys() - self._latched
        if not frames or (frames.keys() & unlatched and not unlatched <= frames.keys()):
            raise InvalidArgument(
                Code.MISSING_ARGUMENT, f"push needs a latched input, or all of: {', '.join(sorted(unlatched))}"
            )

    def _checked(self, name: str, description: tuple[Any, ...]) -> Traits:
        if name not in self._types:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"push takes no `{name}`; use {', '.join(self._types)}")
        dtype, shape = self._types[name][0], self._shape(name)
        wanted = f"`{name}` must be a contiguous {dtype} array of shape {shape} on {place_name(self.cuda_device)}"
        if isinstance(description, Listed):
            raise InvalidArgument(Code.BAD_FRAME, f"{wanted}, not a list")
        traits = Traits(*description)
        found = traits.dtype_name
        if (found, tuple(traits.shape), traits.device) != (dtype, shape, self.cuda_device):
            raise InvalidArgument(
                Code.BAD_FRAME, f"{wanted}, not {found} {tuple(traits.shape)} on {place_name(traits.device)}"
            )
        packed = np.array([shape[1] * shape[2], shape[2], 1]) * dtype_named(dtype).size
        if ((packed != traits.byte_strides) & (np.array(shape) > 1)).any():
            raise InvalidArgument(Code.BAD_FRAME, f"{wanted}, but it is not contiguous")
        return traits

    @contextmanager
    def _on_device(self) -> Iterator[None]:
        if self.cuda_device is None:
            yield
        else:
            with gpu.cupy().cuda.Device(self.cuda_device):
                yield

    @contextmanager
    def _in_order(self, leading: Traits, operands: Operands, stream: object) -> Iterator[int | None]:
        """Yield the caller's stream, with this push ordered after the last one whichever stream that was on."""
        if self.cuda_device is None:
            if stream is not None:
                raise InvalidArgument(Code.BAD_STREAM, "`stream` is given, but the frames are on the host")
            yield None
            return
        current = leading.framework.current_stream(self.cuda_device)
        handle = current if stream is None else gpu.handle_of(stream)
        frameworks = {framework_of(owner) or CUPY for owner in operands.owners}
        others = operands.other_streams(frameworks, self.cuda_device, handle)
        if self._last_work is not None:
            gpu.stream_object(handle).wait_event(self._last_work)
        try:
            with gpu.ordered_with(handle, others):
                yield handle
        finally:
            self._last_work = gpu.record(handle)
            gpu.keep_until(self._last_work, operands)

    def _copy(self, target: Any, address: int, stream: int | None) -> None:
        framework = framework_of(target) or NUMPY
        target_address, size = framework.address(target), target.nbytes
        if stream is None:
            ctypes.memmove(target_address, address, size)
        else:
            runtime = gpu.cupy().cuda.runtime
            runtime.memcpyAsync(target_address, address, size, runtime.memcpyDeviceToDevice, stream)

    def _forward(self, frame: Any, traits: Traits, address: int, stream: int | None) -> Any:
        source = self._spec.first_input
        copy = traits.framework.allocate(self._shape(source), self._types[source][0], self.cuda_device)
        self._copy(copy, address, stream)
        return copy if framework_of(frame) else foreign.like(frame, copy)


def latched(operator: Operator) -> type[Latched]:
    """The stateful class of an operator that has latched inputs."""
    spec, *others = operator.specs
    if others:
        raise InvalidArgument(Code.BAD_STATE, "a fused chain has no latch; write a pipeline spec with `latch: true`")
    if not spec.definition.has_latch:
        raise InvalidArgument(Code.BAD_STATE, f"{spec.name} has no input with `latch: true`")
    return type(
        spec.name, (Latched,), {"operator": operator, "__doc__": f"{spec.definition.summary}\n\n{Latched.__doc__}"}
    )


def _whole(name: str, value: Any, lowest: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not lowest <= index(value) <= MAX_SIZE:
        raise InvalidArgument(Code.BAD_SIZE, f"`{name}` must be a whole number of at least {lowest}, not {value!r}")
    return index(value)
