"""A call's launches, ready to be queued on a GPU's stream."""

from typing import Any, NamedTuple

from opspec.dtypes import Array
from opspec.runtime import counters, gpu
from opspec.runtime.frameworks import Framework
from opspec.runtime.launches import Launches

_MAX_GRID_ROWS = 65_535
_INLINE_COPY_BYTES = 65_536  # a copy from ordinary host memory up to this size does not wait for the stream
_PER_THREAD_STREAM = 2


class Block(NamedTuple):
    """Device memory from the pool of a framework's current stream."""

    address: int = 0
    owner: Any = None


_NOTHING = Block()


class UploadedRecords(NamedTuple):
    """The records that are too many to pass by value, where work queued later on that stream can read them."""

    stream: int
    block: Block


class Scratch(NamedTuple):
    workspace: Block
    records: Block
    needs_upload: bool


class GpuQueue:
    """Its kernels are loaded on the current device. `uploaded` holds the records that the last call left there."""

    def __init__(self, launches: Launches, device: int) -> None:
        self.device = device
        self.workspace_offsets, self.workspace_bytes = launches.workspace_offsets, launches.workspace_bytes
        self.records_bytes = 0
        self.uploaded: UploadedRecords | None = None
        self.items = []
        for launch in launches.items:
            rows = min(launch.samples, _MAX_GRID_ROWS)
            grid = launch.blocks, rows, -(-launch.samples // rows)
            record = None if launch.kernel.records_in_memory else launch.records
            launcher = gpu.Launcher(launch.kernel, device, grid, launch.samples, record)
            self.items.append((launch, launcher, self.records_bytes))
            if launch.kernel.records_in_memory:
                self.records_bytes += -(-launch.records.nbytes // 16) * 16

    def reserve(self, framework: Framework, reusing_on: int | None = None) -> Scratch:
        """A call's scratch memory. Given a stream, it takes the records that an earlier call left there."""
        workspace, uploaded = self._allocate(framework, self.workspace_bytes), self.uploaded
        if uploaded and uploaded.stream == reusing_on:
            return Scratch(workspace, uploaded.block, False)
        return Scratch(workspace, self._allocate(framework, self.records_bytes), self.records_bytes > 0)

    def keep_records(self, scratch: Scratch, stream: int) -> None:
        """Spare later calls the upload. The stream must be the one whose pool the scratch is from."""
        if scratch.needs_upload and self.records_bytes <= _INLINE_COPY_BYTES and stream != _PER_THREAD_STREAM:
            self.uploaded = UploadedRecords(stream, scratch.records)

    def enqueue(self, addresses: list[int], scratch: Scratch, stream: int) -> None:
        if self.workspace_bytes:
            addresses = addresses + [scratch.workspace.address + offset for offset in self.workspace_offsets]
        for launch, launcher, records_offset in self.items:
            buffers = [addresses[slot] for slot in launch.slots]
            if launch.cleared_bytes:
                gpu.cupy().cuda.runtime.memsetAsync(buffers[-1], 0, launch.cleared_bytes, stream)
            if launch.kernel.records_in_memory:
                buffers.append(scratch.records.address + records_offset)
                if scratch.needs_upload:
                    _upload(buffers[-1], launch.records, stream)
            launcher(buffers, stream)
        counters.launches.add(len(self.items))

    def _allocate(self, framework: Framework, size: int) -> Block:
        if not size:
            return _NOTHING
        owner = framework.allocate((size,), "uint8", self.device)
        return Block(framework.address(owner), owner)


def _upload(address: int, records: Array, stream: int) -> None:
    runtime = gpu.cupy().cuda.runtime
    for start in range(0, records.nbytes, _INLINE_COPY_BYTES):
        size = min(_INLINE_COPY_BYTES, records.nbytes - start)
        runtime.memcpyAsync(address + start, records.ctypes.data + start, size, runtime.memcpyHostToDevice, stream)
