"""A checked call, ready to run again and again on arrays of the same form."""

from collections.abc import Hashable
from typing import Any

from opspec.api import backends, gpu
from opspec.api.call import Call, Description
from opspec.api.gpu_queue import GpuQueue
from opspec.api.host_queue import HostQueue
from opspec.api.launches import Launches, plan_launches
from opspec.api.lists import kinds_of
from opspec.api.operands import Operands
from opspec.api.outputs import OverlapCheck, read_output
from opspec.api.recent import remember
from opspec.errors import Code, InvalidArgument

_OUTPUT_FORMS_KEPT = 8


class _Work:
    """What a call does for one form of outputs."""

    def __init__(self, call: Call, backend: str, outputs: tuple[Description, ...]) -> None:
        self.images = {name: call.images[name] for name in call.names}
        for index, (result, description) in enumerate(zip(call.results, outputs, strict=True)):
            label = "dst" if len(outputs) == 1 else f"dst[{index}]"
            self.images[result.buffer.name] = read_output(call, result, description, label)
        self.overlaps = OverlapCheck(call, self.images, len(call.names))
        target = backends.TARGETS[backend]
        self.launches = plan_launches(call, self.images, target) if target else Launches()
        self.frameworks = {*call.frameworks, *(each.framework for output in outputs for each in kinds_of(output))}
        self.queue: GpuQueue | HostQueue | None = None


class Execution:
    def __init__(self, call: Call, backend: object) -> None:
        self.call = call
        self.backend = backends.choose_backend(backend, call.device)
        self.framework = call.frameworks[0]
        self.work: dict[Hashable, _Work] = {}

    def launches(self, operands: Operands, outputs: list[Any] | None) -> Launches:
        """What `run` would launch, without building or running any of it."""
        return self._work_for(operands, outputs)[0].launches

    def run(self, operands: Operands, outputs: list[Any] | None, stream: object) -> list[Any]:
        """Write the outputs, or new arrays if there are none, and return them."""
        device = self.call.device
        if device is None:
            return self._run_on_host(operands, outputs, stream)
        runtime = gpu.cupy().cuda.runtime
        previous = runtime.getDevice()
        if previous == device:
            return self._run_on_gpu(operands, outputs, stream, device)
        runtime.setDevice(device)
        try:
            return self._run_on_gpu(operands, outputs, stream, device)
        finally:
            runtime.setDevice(previous)

    def _work_for(self, operands: Operands, given: list[Any] | None) -> tuple[_Work, list[Any]]:
        outputs = given or self._allocate()
        key = tuple([operands.add(output, "dst") for output in outputs])
        work = self.work.get(key) or remember(self.work, key, _Work(self.call, self.backend, key), _OUTPUT_FORMS_KEPT)
        if given:
            work.overlaps.check(operands.addresses)
        return work, outputs

    def _allocate(self) -> list[Any]:
        outputs = []
        for result in self.call.results:
            arrays = [self.framework.allocate(shape, result.buffer.dtype, self.call.device) for shape in result.shapes]
            outputs.append(arrays if result.is_list else arrays[0])
        return outputs

    def _run_on_host(self, operands: Operands, given: list[Any] | None, stream: object) -> list[Any]:
        if stream is not None and operands.addresses[0]:
            raise InvalidArgument(Code.BAD_STREAM, "`stream` is given, but the arrays are on the host")
        work, outputs = self._work_for(operands, given)
        if self.backend == "numpy":
            backends.run_evaluator(self.call, work.images, operands.addresses)
        else:
            work.queue = work.queue or HostQueue(work.launches)
            work.queue.run(self.framework, operands.addresses)
        return outputs

    def _run_on_gpu(self, operands: Operands, given: list[Any] | None, stream: object, device: int) -> list[Any]:
        current = self.framework.current_stream(device)
        handle = current if stream is None else gpu.handle_of(stream)
        work, outputs = self._work_for(operands, given)
        queue = work.queue = work.queue or GpuQueue(work.launches, device)
        assert isinstance(queue, GpuQueue)
        if handle == current and not operands.views and len(work.frameworks) == 1:
            queue.run(self.framework, operands.addresses)
        elif gpu.is_capturing(handle):  # a capture cannot wait for streams outside it
            queue.capture(self.framework, operands.addresses, handle)
        else:
            scratch = queue.reserve(self.framework)
            others = operands.other_streams(work.frameworks, device, handle)
            with gpu.ordered_with(handle, others):
                queue.enqueue(operands.addresses, scratch, handle)
            if others or operands.views:
                gpu.keep_until(gpu.record(handle), operands)
        return outputs
