"""The stateful form of an operator that has latched inputs."""

from operator import index
from threading import Lock
from types import TracebackType
from typing import Any, ClassVar, Self

from opspec.api import gpu
from opspec.api.libraries import HOST
from opspec.api.operators import Operator
from opspec.core import native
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
        supported = pixel_types(self._spec.definition.support)
        if pixel not in (None, *supported):
            raise InvalidArgument(Code.UNSUPPORTED_CELL, f"`pixel` cannot be {pixel!r}; use one of {supported}")
        self._types = self.operator.input_types(*(pixel or supported[0]), **arguments)
        self._latch: native.Latch | None = None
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
            if self._latch is not None:
                raise InvalidArgument(Code.BAD_STATE, f"{self._spec.name} is already started")
            if self.cuda_device is not None and self.cuda_device >= (count := gpu.device_count()):
                raise BackendUnavailable(f"there is no GPU {self.cuda_device}: this machine has {count}")
            inputs = tuple(
                (name, *self._types[name], each.latch, each.size == "any")
                for name, each in self._spec.definition.inputs.items()
            )
            device = HOST if self.cuda_device is None else self.cuda_device
            self._latch = native.latch(self.height, self.width, device, inputs)

    def stop(self) -> None:
        """Free the latches, once the work that uses them has ended. It does no harm to stop twice."""
        with self._lock:
            if self._latch is not None:
                native.wait_for_latch(self._latch)
            self._latch = None

    def push(self, /, *, stream: object = None, **frames: Any) -> Any:
        """Latch the latched inputs given. With the first input, return a new frame; otherwise None."""
        with self._lock:
            if self._latch is None:
                raise InvalidArgument(Code.BAD_STATE, f"{self._spec.name} is stopped; call start() first")
            for name, frame in frames.items():
                if name not in self._types and frame is not None:
                    raise InvalidArgument(
                        Code.UNKNOWN_ARGUMENT, f"push takes no `{name}`; use {', '.join(self._types)}"
                    )
            return self.operator._push(self._latch, tuple(map(frames.get, self._types)), self._arguments, stream)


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
