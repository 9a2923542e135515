"""Any operator as a Holoscan 4 operator. Needs the `holoscan` extra."""

from typing import Any

import holoscan.core
import numpy as np

from opspec.api import foreign, gpu, in_flight
from opspec.api.latch import Latched, latched
from opspec.api.libraries import CUPY, NUMPY, library_of
from opspec.api.operators import Operator
from opspec.core import native

OUTPUT_PORT = "output"


class HoloscanOperator(holoscan.core.Operator):  # type: ignore[misc]
    """Has an input port named after each of the operator's inputs, and the port `output` or one for each output.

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
        self._outputs = operator.output_names
        specs = operator.specs
        self._has_latch = len(specs) == 1 and specs[0].definition.has_latch
        self._node: Latched | None = None
        super().__init__(fragment, *conditions, **keywords)

    def setup(self, spec: Any) -> None:
        for port in self._ports:
            spec.input(port)
        if self._has_latch:
            spec.or_combine_port_conditions(self._ports)
        for port in self._outputs or [OUTPUT_PORT]:
            spec.output(self._port_of(port))

    def compute(self, op_input: Any, op_output: Any, context: Any) -> None:
        messages = {port: op_input.receive(port) for port in self._ports}
        tensors = {port: _tensor(port, message) for port, message in messages.items() if message is not None}
        if not tensors:
            return
        on_gpu = [port for port, tensor in tensors.items() if foreign.is_on_device(tensor)]
        # Each of these calls orders that port's producer before this operator's one stream, which also tags the output.
        streams = [op_input.receive_cuda_stream(port) for port in on_gpu]
        if streams:
            with gpu.stream_object(streams[0]):
                result = self._apply(tensors)
            _hold(tensors, streams[0])
        else:
            result = self._apply(tensors)
        if isinstance(result, tuple):
            result = dict(zip(self._outputs, result, strict=False))
        for name, image in result.items() if isinstance(result, dict) else [(OUTPUT_PORT, result)]:
            if image is not None:
                op_output.emit(image, self._port_of(name))

    def _port_of(self, output: str) -> str:
        """Holoscan has one set of names for all of an operator's ports."""
        return f"{output}_out" if output in self._ports else output

    def stop(self) -> None:
        if self._node:
            self._node.stop()
        self._node = None
        in_flight.drain()  # the tensors' allocators end with the application

    def _apply(self, tensors: dict[str, Any]) -> Any:
        frames = {port: _as_array(tensor) for port, tensor in tensors.items()}
        if not self._has_latch:
            return self._operator(**frames, **self._arguments)
        if self._node is None:
            first = next(iter(frames.values()))
            device = first.device.id if foreign.is_on_device(first) else None
            self._node = latched(self._operator)(first.shape[1], first.shape[0], device, **self._arguments)
            self._node.start()
        return self._node.push(**frames)


def _tensor(port: str, message: Any) -> Any:
    """A message is a tensor, or from a C++ operator a map that holds one."""
    if isinstance(message, dict):
        if len(message) != 1:
            raise ValueError(f"the port `{port}` takes one tensor, not {len(message)}")
        (message,) = message.values()
    return message


def _as_array(tensor: Any) -> Any:
    if library_of(tensor) in (NUMPY, CUPY):
        return tensor
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
    return gpu.cupy().from_dlpack(tensor) if foreign.is_on_device(tensor) else np.asarray(tensor)


def _hold(tensors: dict[str, Any], stream: int) -> None:
    """A Holoscan tensor may come from a pool of a few blocks, whose source fails if it finds none free."""
    finish = native.finish(stream)
    if all(map(library_of, tensors.values())):
        in_flight.keep_until(finish, stream, tensors)
    else:
        native.wait_for_finish(finish)
