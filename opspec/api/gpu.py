"""Devices, streams and modules, through CuPy. A stream is passed around as its integer handle."""

import ctypes
import struct
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from operator import itemgetter
from threading import Lock
from typing import Any

from opspec.codegen.kernel import Kernel
from opspec.dtypes import Array
from opspec.errors import BackendUnavailable, Code, InvalidArgument
from opspec.toolchain import nvrtc, warm_start

_LEGACY_STREAM = 1

_functions: dict[tuple[int, str], Any] = {}
_in_flight: deque[tuple[Any, object]] = deque()
_captured: list[object] = []
_lock = Lock()


@cache
def cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        raise BackendUnavailable(f"CuPy cannot be imported: {nvrtc.INSTALL_HINT}") from error
    return cupy


def device_count() -> int:
    """How many GPUs there are; raises if there are none."""
    runtime = cupy().cuda.runtime
    try:
        return int(runtime.getDeviceCount())
    except runtime.CUDARuntimeError as error:
        reason = str(error).split(":")[0]
        raise BackendUnavailable(f"no CUDA device is usable ({reason}): check the GPU and its driver") from None


def is_available() -> bool:
    with suppress(BackendUnavailable):
        return device_count() > 0
    return False


def architecture(device: int) -> int:
    return int(cupy().cuda.Device(device).compute_capability)


def load(kernel: Kernel, device: int) -> Any:
    """The kernel's function on a device, which must be the current one."""
    key = device, kernel.source
    if key not in _functions:
        module = cupy().cuda.Module()
        target = architecture(device)
        platform = f"sm_{target}, driver {cupy().cuda.runtime.driverGetVersion()}"
        module.load(warm_start.cubin(kernel, platform, lambda: nvrtc.build(kernel, target).code))
        # If threads race, the first one's must stay: launchers hold only its address.
        _functions.setdefault(key, module.get_function(kernel.entry))
    return _functions[key]


class Launcher:
    """A kernel with its grid and its arguments laid out once. CuPy's own call converts every argument each time.

    The arguments are a record or the address of records, the number of samples, and the buffers' addresses.
    `slots` says where a call's addresses have each buffer's, and then the records' if those are in memory.
    """

    __slots__ = ("_arguments", "_fill", "_kept", "_launch", "_lock", "_pick", "_table")

    def __init__(
        self,
        kernel: Kernel,
        device: int,
        grid: tuple[int, int, int],
        samples: int,
        record: Array | None,
        slots: list[int],
    ) -> None:
        buffers = len(kernel.buffers)
        self._arguments = (ctypes.c_uint64 * (buffers + 2))(samples)  # the count, then the addresses given to each call
        start = ctypes.addressof(self._arguments)
        first = start + 8 * (buffers + 1) if record is None else record.ctypes.data
        table = (ctypes.c_void_p * (buffers + 2))(first, *range(start, start + 8 * (buffers + 1), 8))
        self._fill = struct.Struct(f"{buffers + (record is None)}Q").pack_into
        self._pick = itemgetter(*slots) if len(slots) > 1 else lambda addresses: [addresses[slots[0]]]
        geometry = *grid, kernel.threads, 1, 1, 0
        self._launch = partial(cupy().cuda.driver.launchKernel, load(kernel, device).ptr, *geometry)
        self._table, self._kept = ctypes.addressof(table), (table, record)
        self._lock = Lock()

    def launch(self, addresses: list[int], stream: int) -> None:
        with self._lock:
            self._fill(self._arguments, 8, *self._pick(addresses))
            try:
                self._launch(stream, self._table, 0)
            except cupy().cuda.driver.CUDADriverError:  # a new thread has no context until it sets a device
                runtime = cupy().cuda.runtime
                runtime.setDevice(runtime.getDevice())
                self._launch(stream, self._table, 0)


def handle_of(stream: object) -> int:
    """The handle of a CuPy, torch or other framework's stream, or the handle itself."""
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(handle, int) or isinstance(handle, bool) or handle < 0:
        raise InvalidArgument(Code.BAD_STREAM, f"`stream` must be a CUDA stream or its handle, not {stream!r}")
    return 0 if handle == _LEGACY_STREAM else handle


@dataclass(frozen=True)
class _Handle:
    handle: int

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


@lru_cache(maxsize=256)
def stream_object(handle: int) -> Any:
    cuda = cupy().cuda
    if handle == 0:
        return cuda.Stream.null
    return (
        cuda.Stream.from_external(_Handle(handle))
        if hasattr(cuda.Stream, "from_external")
        else cuda.ExternalStream(handle)
    )


def is_capturing(handle: int) -> bool:
    return handle != 0 and bool(stream_object(handle).is_capturing())


def record(handle: int) -> Any:
    """An event that completes with the work queued on the stream so far."""
    event = cupy().cuda.Event(disable_timing=True)
    event.record(stream_object(handle))
    return event


def keep_until(event: Any, owners: object) -> None:
    """Keep memory from being reused until the event completes. Later calls let go of what has finished."""
    with _lock:
        while _in_flight and _in_flight[0][0].done:
            _in_flight.popleft()
        _in_flight.append((event, owners))


def keep_for_graph(owners: object) -> None:
    """A captured graph may be replayed at any time, so what it points to is never freed."""
    _captured.append(owners)


@contextmanager
def ordered_with(handle: int, others: set[int]) -> Iterator[None]:
    """Order the block's work after what the other streams hold, and their later work after it."""
    for other in others:
        stream_object(handle).wait_event(record(other))
    yield
    if others:
        finished = record(handle)
        for other in others:
            stream_object(other).wait_event(finished)
