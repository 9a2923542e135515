"""The commonest warm GPU call, with nothing between it and its launch but a dictionary lookup.

A call gets a shortcut once the full path has run it, if it is one kernel on arrays of one library.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from opspec.runtime import counters, gpu
from opspec.runtime.execution import Execution, remember
from opspec.runtime.frameworks import Framework, Traits, framework_of
from opspec.runtime.gpu_queue import UploadedRecords
from opspec.runtime.values import freeze

_KEPT = 128
_DEVICE = Traits._fields.index("device")


@dataclass(frozen=True, slots=True)
class _Shortcut:
    device: int
    shape: tuple[int, ...]
    dtype: str
    overlaps: list[tuple[int, int, int, int]]
    slots: list[int] | None  # None if the kernel takes the call's addresses as they come
    records: UploadedRecords | None
    launcher: gpu.Launcher


class Shortcuts:
    def __init__(self) -> None:
        self._frameworks: dict[type, Framework] = {}
        self._known: dict[Hashable, _Shortcut] = {}
        self._current_device: Any = None

    def run(self, images: tuple[Any, ...], dst: Any, arguments: dict[str, Any]) -> Any:
        """Return the output, or None if the call has no shortcut."""
        framework = self._frameworks.get(type(images[0]))
        if framework is None:
            return None
        key, addresses = _signature(framework, images, dst, arguments)
        shortcut = self._known.get(key)
        if shortcut is None or self._current_device() != shortcut.device:
            return None
        output = dst
        if dst is None:
            output = framework.allocate(shortcut.shape, shortcut.dtype, shortcut.device)
            addresses.append(framework.address(output))
            if addresses[-1] & 15:
                return None
        else:
            for a, b, low, high in shortcut.overlaps:
                if low < addresses[a] - addresses[b] < high:
                    return None
        stream = framework.current_stream(shortcut.device)
        if shortcut.slots is not None:
            addresses = [addresses[slot] for slot in shortcut.slots]
        if shortcut.records is not None:
            if stream != shortcut.records.stream or gpu.is_capturing(stream):
                return None
            addresses.append(shortcut.records.block.address)
        shortcut.launcher(addresses, stream)
        counters.launches.add(1)
        return output

    def learn(
        self, execution: Execution, images: tuple[Any, ...], output: Any, arguments: dict[str, Any], allocates: bool
    ) -> None:
        call, framework = execution.call, framework_of(output)
        if call.device is None or framework is None or type(images[0]) is not type(output):
            return
        key, addresses = _signature(framework, images, None if allocates else output, arguments)
        address, description = framework.peek(output)
        work = execution.work.get((description,))
        if key is None or len(addresses) != len(call.names) + (not allocates) or (allocates and address & 15):
            return
        queue = work and work.queue
        if not work or not queue or queue.workspace_bytes or len(queue.items) != 1:
            return
        if queue.records_bytes and queue.uploaded is None:
            return
        (result,), ((launch, launcher, _),) = call.results, queue.items
        shortcut = _Shortcut(
            device=call.device,
            shape=result.shapes[0],
            dtype=result.buffer.dtype,
            overlaps=work.check_overlap.pairs,
            slots=None if launch.slots == list(range(len(call.names) + 1)) else launch.slots,
            records=queue.uploaded,
            launcher=launcher,
        )
        self._current_device = gpu.cupy().cuda.runtime.getDevice
        remember(self._known, key, shortcut, _KEPT)
        self._frameworks[type(output)] = framework


def _signature(
    framework: Framework, images: tuple[Any, ...], dst: Any, arguments: dict[str, Any]
) -> tuple[Hashable, list[int]]:
    """What must repeat, or None if the libraries differ; and the addresses of the images, device params and `dst`."""
    kind = type(images[0])
    addresses: list[int] = []
    key: list[Hashable] = []
    for image in images:
        if type(image) is not kind:
            return None, addresses
        address, description = framework.peek(image)
        addresses.append(address)
        key.append(description)
    for name, value in arguments.items():
        if type(value) is kind and (peeked := framework.peek(value))[1][_DEVICE] is not None:
            addresses.append(peeked[0])
            key += name, peeked[1]
        else:
            key += name, freeze(value)
    if dst is not None:
        if type(dst) is not kind:
            return None, addresses
        address, description = framework.peek(dst)
        addresses.append(address)
        key.append(description)
    return tuple(key), addresses
