"""Any operator as a Holoscan 4 operator. Needs the `holoscan` extra."""

from typing import Any

import holoscan.core

from opspec.api import foreign, gpu
from opspec.api.frameworks import framework_of
from opspec.api.latch import Latched, latched
from opspec.api.operators import Operator

OUTPUT_PORT = "output"


class HoloscanOperator(holoscan.core.Operator):  # type: ignore[misc]
    """Has an input port named after each of the operator's inputs, and the port `output`.

    `arguments` are the operator's params, options and layouts. With a latched input it fires on any input, and the
    first frame decides the size and the device of all. Other keywords and conditions go to Holoscan.
    """

    def __init__(
        self,
        fragment: Any,
        operator: Operator,
        *conditions: Any,
        arguments: dict[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        self._operator, self._arguments = operator, arguments or {}
        self._ports = operator.input_names
        specs = operator.specs
        self._has_latch = len(specs) == 1 and specs[0].definition.has_latch
        self._node: Latched | None = None
        super().__init__(fragment, *conditions, **keywords)

    def setup(self, spec: Any) -> None:
        for port in self._ports:
            spec.input(port)
        if self._has_latch:
            spec.or_combine_port_conditions(self._ports)
        spec.output(OUTPUT_PORT)

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        messages = {port: op_input.receive(port) for port in self._ports}
        frames = {port: _as_array(port, message) for port, message in messages.items() if message is not None}
        if not frames:
            return
        on_gpu = [port for port, frame in frames.items() if foreign.is_on_device(frame)]
        # Each of these calls orders that port's producer before this operator's one stream, which also tags the output.
        streams = [op_input.receive_cuda_stream(port) for port in on_gpu]
        if streams:
            with gpu.stream_object(streams[0]):
                result = self._apply(frames)
                gpu.keep_until(gpu.record(streams[0]), messages)
        else:
            result = self._apply(frames)
        if result is not None:
            op_output.emit(result, OUTPUT_PORT)

    def stop(self) -> None:
        if self._node:
            self._node.stop()
        self._node = None

    def _apply(self, frames: dict[str, Any]) -> Any:
        if not self._has_latch:
            return self._operator(**frames, **self._arguments)
        if self._node is None:
            first = next(iter(frames.values()))
            device = first.device.id if foreign.is_on_device(first) else None
            self._node = latched(self._operator)(first.shape[1], first.shape[0], device, **self._arguments)
            self._node.start()
        return self._node.push(**frames)


def _as_array(port: str, message: Any) -> Any:
    """A message is a tensor, or from a C++ operator a map that holds one."""
    if isinstance(message, dict):
        if len(message) != 1:
            raise ValueError(f"the port `{port}` takes one tensor, not {len(message)}")
        (message,) = message.values()
    if hasattr(message, "detach"):
        return foreign.adopt(message.detach(), port).array
    return message if framework_of(message) else foreign.adopt(message, port).array
