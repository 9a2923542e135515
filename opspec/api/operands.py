"""A call's array arguments, split into what repeats from call to call and what does not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from opspec.api import foreign, lists
from opspec.api.frameworks import Framework, Traits, framework_of


@dataclass(frozen=True)
class InMemory:
    """Has a host back end treat a param as a GPU treats a device array: read by the kernel, and clamped."""

    array: Any


class Operands:
    """Gathers addresses, and keeps alive the views that they point into."""

    __slots__ = ("addresses", "owners", "streams", "views")

    def __init__(self) -> None:
        self.addresses: list[int] = []
        self.owners: list[Any] = []
        self.streams: tuple[int, ...] = ()
        self.views: tuple[Any, ...] = ()  # of foreign arrays, whose libraries know nothing of our work

    def add(self, value: Any, name: str) -> tuple[Any, ...]:
        """Take an array or a list of them, and return its hashable description."""
        framework = framework_of(value)
        if framework is not None:
            address, description = framework.peek(value)
        elif isinstance(value, list | tuple):
            address, description = self._peek_list(value, name)
        else:
            address, description = self._peek(value, name)
        self.addresses.append(address)
        self.owners.append(value)
        return description

    def other_streams(self, frameworks: Iterable[Framework], device: int, stream: int) -> set[int]:
        """Those that the arrays may be in use on, which work on `stream` must be ordered with."""
        return {*self.streams, *(each.current_stream(device) for each in frameworks)} - {stream}

    def _peek_list(self, arrays: Sequence[Any], name: str) -> tuple[int, lists.Listed]:
        alike = lists.peek_alike(arrays)
        return alike or lists.join([self._peek(item, f"{name}[{index}]") for index, item in enumerate(arrays)])

    def _peek(self, value: Any, name: str) -> tuple[int, tuple[Any, ...]]:
        framework = framework_of(value)
        if framework is not None:
            return framework.peek(value)
        adopted = foreign.adopt(value, name)
        self.views += (adopted.array,)
        self.streams += () if adopted.stream is None else (adopted.stream,)
        address, description = self._peek(adopted.array, name)
        return address, tuple(Traits(*description)._replace(writable=adopted.writable))
