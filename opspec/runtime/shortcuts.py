"""The commonest warm GPU call, with nothing between it and its launch but a dictionary lookup.

A call gets a shortcut once the full path has run it, if it is one kernel on arrays of one library, with no scratch.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from opspec.runtime import counters, gpu
from opspec.runtime.execution import Execution, remember
from opspec.runtime.frameworks import Framework, framework_of
from opspec.runtime.values import freeze

_KEPT = 128


@dataclass(frozen=True, slots=True)
class _Shortcut:
    device: int
    shape: tuple[int, ...]
    dtype: str
    overlaps: list[tuple[int, int, int, int]]
    launcher: gpu.Launcher


class Shortcuts:
    def __init__(self) -> None:
        self._frameworks: dict[type, Framework] = {}
        self._known: dict[Hashable, _Shortcut] = {}
        self._current_device: Any = None

    def run(self, images: tuple[Any, ...], dst: Any, arguments: dict[str, Any]) -> Any:
        """Return the output, or None if the call has no shortcut."""
        allocates = dst is None
        arrays = images if allocates else (*images, dst)
        kind = type(arrays[0])
        framework = self._frameworks.get(kind)
        if framework is None:
            return None
        addresses: list[int] = []
        key: list[Hashable] = []
        for array in arrays:
            if type(array) is not kind:
                return None
            address, description = framework.peek(array)
            addresses.append(address)
            key.append(description)
        for name, value in arguments.items():
            key.append((name, freeze(value)))
        shortcut = self._known.get(tuple(key))
        if shortcut is None or self._current_device() != shortcut.device:
            return None
        if allocates:
            output = framework.allocate(shortcut.shape, shortcut.dtype, shortcut.device)
            addresses.append(framework.address(output))
            if addresses[-1] & 15:
                return None
        else:
            output = dst
            for a, b, low, high in shortcut.overlaps:
                if low < addresses[a] - addresses[b] < high:
                    return None
        shortcut.launcher(addresses, framework.current_stream(shortcut.device))
        counters.launches.add(1)
        return output

    def learn(
        self, execution: Execution, images: tuple[Any, ...], output: Any, arguments: dict[str, Any], allocates: bool
    ) -> None:
        call, kind, framework = execution.call, type(output), framework_of(output)
        if call.device is None or framework is None or len(call.names) != len(images):
            return
        if any(type(image) is not kind for image in images):
            return
        descriptions = [framework.peek(array)[1] for array in (*images, output)]
        work = execution.work.get((descriptions[-1],))
        if work is None or work.queue is None or work.queue.scratch_bytes or len(work.queue.items) != 1:
            return
        launch, launcher, _ = work.queue.items[0]
        if launch.slots != list(range(len(descriptions))) or (allocates and framework.address(output) & 15):
            return
        (result,) = call.results
        key = (
            *descriptions[: len(descriptions) - allocates],
            *((name, freeze(value)) for name, value in arguments.items()),
        )
        shortcut = _Shortcut(call.device, result.shapes[0], result.buffer.dtype, work.check_overlap.pairs, launcher)
        self._current_device = gpu.cupy().cuda.runtime.getDevice
        remember(self._known, key, shortcut, _KEPT)
        self._frameworks[kind] = framework
