"""A call's launches, ready to be queued on a GPU's stream."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opspec.api import gpu
from opspec.api.frameworks import Framework
from opspec.api.launches import Launch, Launches
from opspec.toolchain import counters

_MAX_GRID_ROWS = 65_535
_INLINE_COPY_BYTES = 65_536  # a copy from ordinary host memory up to this size does not wait for the stream
_PER_THREAD_STREAM = 2
_RECORDS_ALIGNMENT = 16


class Block(NamedTuple):
    """Device memory from the pool of a framework's current stream, and where each of its parts starts."""

    addresses: list[int]
    owner: Any = None


class Scratch(NamedTuple):
    workspace: Block
    records: Block  # those that are too many to pass by value


_NOTHING = Block([])


class GpuQueue:
    """Its kernels are loaded on the current device. They pick from the call's addresses, followed by the scratch's."""

    def __init__(self, launches: Launches, device: int) -> None:
        self.device = device
        self._workspace_bytes, self._workspace_offsets = launches.workspace_bytes, launches.workspace_offsets
        in_memory = [launch for launch in launches.items if launch.kernel.records_in_memory]
        self._records, self._records_offsets = _packed(in_memory)
        self._uploaded: tuple[int | None, Block] = None, _NOTHING  # a stream, and the records left on it
        self._needs_scratch = bool(in_memory or launches.workspace_offsets)
        self._clear: Callable[..., None] = gpu.cupy().cuda.runtime.memsetAsync
        self._items = []
        records_slots = iter(range(-len(in_memory), 0))  # the records come last among the addresses
        for launch in launches.items:
            rows = min(launch.samples, _MAX_GRID_ROWS)
            grid = launch.blocks, rows, -(-launch.samples // rows)
            record = None if launch.kernel.records_in_memory else launch.records
            slots = [*launch.slots, next(records_slots)] if record is None else launch.slots
            self._items.append((launch, gpu.Launcher(launch.kernel, device, grid, launch.samples, record, slots)))

    def run(self, framework: Framework, addresses: list[int]) -> None:
        """Queue the work on the framework's current stream, for arrays that are in use on no other."""
        stream = framework.current_stream(self.device)
        if not self._needs_scratch:
            self._launch(addresses, stream)
        elif stream and gpu.is_capturing(stream):
            self.capture(framework, addresses, stream)
        else:
            workspace = self._new_workspace(framework) if self._workspace_offsets else _NOTHING
            uploaded_on, records = self._uploaded
            if uploaded_on != stream:
                records = self._new_records(framework, stream)
            self._launch(addresses + workspace.addresses + records.addresses, stream)

    def capture(self, framework: Framework, addresses: list[int], stream: int) -> None:
        scratch = self.reserve(framework)
        self.enqueue(addresses, scratch, stream)
        gpu.keep_for_graph((scratch, self))

    def reserve(self, framework: Framework) -> Scratch:
        workspace = self._new_workspace(framework)
        return Scratch(workspace, self._allocate(framework, self._records.size, self._records_offsets))

    def enqueue(self, addresses: list[int], scratch: Scratch, stream: int) -> None:
        """Queue the work on any stream. The caller orders it with the stream whose pool the scratch is from."""
        self._upload(scratch.records, stream)
        self._launch(addresses + scratch.workspace.addresses + scratch.records.addresses, stream)

    def _launch(self, addresses: list[int], stream: int) -> None:
        for launch, launcher in self._items:
            if launch.cleared_bytes:
                self._clear(addresses[launch.slots[-1]], 0, launch.cleared_bytes, stream)
            launcher.launch(addresses, stream)
            counters.launches.step()

    def _new_workspace(self, framework: Framework) -> Block:
        return self._allocate(framework, self._workspace_bytes, self._workspace_offsets)

    def _new_records(self, framework: Framework, stream: int) -> Block:
        """Upload the records, if there are any, and leave small ones there for later calls on this stream."""
        records = self._allocate(framework, self._records.size, self._records_offsets)
        self._upload(records, stream)
        if self._records.size <= _INLINE_COPY_BYTES and stream != _PER_THREAD_STREAM:
            self._uploaded = stream, records
        return records

    def _allocate(self, framework: Framework, size: int, offsets: list[int]) -> Block:
        if not offsets:
            return _NOTHING
        address, owner = framework.reserve(size, self.device)
        return Block([address + offset for offset in offsets], owner)

    def _upload(self, block: Block, stream: int) -> None:
        runtime, records = gpu.cupy().cuda.runtime, self._records
        for start in range(0, records.size, _INLINE_COPY_BYTES):
            part = records[start : start + _INLINE_COPY_BYTES]
            target = block.addresses[0] + start
            runtime.memcpyAsync(target, part.ctypes.data, part.size, runtime.memcpyHostToDevice, stream)


def _packed(launches: list[Launch]) -> tuple[np.ndarray[Any, np.dtype[np.uint8]], list[int]]:
    """The launches' records in one run of bytes, and where each one's start."""
    packed, offsets = bytearray(), []
    for launch in launches:
        packed += bytes(-len(packed) % _RECORDS_ALIGNMENT)
        offsets.append(len(packed))
        packed += launch.records.tobytes()
    return np.frombuffer(packed, np.uint8), offsets
