"""The commonest warm call, with nothing between it and its launches but a dictionary lookup.

A call gets a shortcut once the full path has run it, if it has one output and its arrays are of one type.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

from opspec.api import gpu
from opspec.api.execution import Execution
from opspec.api.frameworks import Framework, framework_of
from opspec.api.gpu_queue import GpuQueue
from opspec.api.host_queue import HostQueue
from opspec.api.recent import remember
from opspec.api.values import freeze, is_plain_array

_KEPT = 128


@dataclass(frozen=True, slots=True)
class _Shortcut:
    device: int | None
    current_device: Callable[[], int] | None  # None on the host, or with one GPU
    shape: tuple[int, ...]
    dtype: str
    bound_contents: list[Hashable]
    check_overlap: Callable[[list[int]], None]
    queue: GpuQueue | HostQueue


class Signature(NamedTuple):
    """What must repeat. It is taken before the call runs, which may overwrite its own arguments."""

    key: Hashable
    bound_contents: list[Hashable]
    argument_names: list[str]
    allocates: bool


class Shortcuts:
    """`bound` holds the arguments that were given to the operator's steps. Arrays and lists among them may change.

    NumPy arrays there, such as a list of boxes, are first compared with the last call's, which is quicker than hashing.
    """

    def __init__(self, bound: dict[str, Any]) -> None:
        mutable = {name: value for name, value in bound.items() if not isinstance(value, int | float | str)}
        self._bound_arrays = [value for value in mutable.values() if is_plain_array(value)]
        self._changeable = {name: value for name, value in mutable.items() if not is_plain_array(value)}
        self._frameworks: dict[type, Framework] = {}
        self._known: dict[Hashable, _Shortcut] = {}

    def run(self, images: tuple[Any, ...], dst: Any, arguments: dict[str, Any]) -> Any:
        """Return the output, or None if the call has no shortcut."""
        framework = self._frameworks.get(type(images[0]))
        if framework is None:
            return None
        key, addresses = self._key(framework, images, dst, arguments)
        shortcut = self._known.get(key)
        if shortcut and self._bound_arrays and (contents := self._bound_contents()) != shortcut.bound_contents:
            shortcut = self._known.get((key, *contents))
        if shortcut is None or (shortcut.current_device and shortcut.current_device() != shortcut.device):
            return None
        if dst is None:
            dst = framework.allocate(shortcut.shape, shortcut.dtype, shortcut.device)
            addresses.append(framework.address(dst))
            if addresses[-1] & 15:
                return None
        else:
            shortcut.check_overlap(addresses)
        shortcut.queue.run(framework, addresses)
        return dst

    def signature(self, images: tuple[Any, ...], dst: Any, arguments: dict[str, Any]) -> Signature | None:
        framework = framework_of(images[0])
        key = framework and self._key(framework, images, dst, arguments)[0]
        if key is None:
            return None
        return Signature(key, self._bound_contents(), list(self._changeable | arguments), allocates=dst is None)

    def learn(self, signature: Signature, execution: Execution, source: Any, output: Any) -> None:
        call, framework = execution.call, framework_of(output)
        if framework is None or type(source) is not type(output):
            return
        address, description = framework.peek(output)
        work = execution.work.get((description,))
        if work is None or work.queue is None or (signature.allocates and address & 15):
            return
        device_params = [name for name in call.names if name in call.program.params]
        if [name for name in signature.argument_names if name in device_params] != device_params:
            return  # their addresses would come in another order
        (result,) = call.results
        has_other_devices = call.device is not None and gpu.device_count() > 1
        shortcut = _Shortcut(
            device=call.device,
            current_device=gpu.cupy().cuda.runtime.getDevice if has_other_devices else None,
            shape=result.shapes[0],
            dtype=result.buffer.dtype,
            bound_contents=signature.bound_contents,
            check_overlap=work.overlaps.check,
            queue=work.queue,
        )
        remember(self._known, signature.key, shortcut, _KEPT)
        if signature.bound_contents:
            remember(self._known, (signature.key, *signature.bound_contents), shortcut, _KEPT)
        self._frameworks[type(output)] = framework

    def _bound_contents(self) -> list[Hashable]:
        return [(array.tobytes(), array.shape, array.dtype) for array in self._bound_arrays]

    def _key(
        self, framework: Framework, images: tuple[Any, ...], dst: Any, arguments: dict[str, Any]
    ) -> tuple[Hashable, list[int]]:
        """What must repeat, or None if the types differ; and the addresses of the images, device params and `dst`."""
        kind = type(images[0])
        addresses: list[int] = []
        key: list[Hashable] = []
        for image in images:
            if type(image) is not kind:
                return None, addresses
            address, description = framework.peek(image)
            addresses.append(address)
            key.append(description)
        for name, value in (self._changeable | arguments if self._changeable else arguments).items():
            frozen = freeze(value)
            if frozen is None:
                if type(value) is not kind:
                    return None, addresses
                address, frozen = framework.peek(value)
                addresses.append(address)
            key += name, frozen
        if dst is not None:
            if type(dst) is not kind:
                return None, addresses
            address, description = framework.peek(dst)
            addresses.append(address)
            key.append(description)
        return tuple(key), addresses
