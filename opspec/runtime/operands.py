"""A call's array arguments, split into what repeats from call to call and what does not."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from opspec.runtime import foreign
from opspec.runtime.frameworks import Traits, framework_of


class Listed(NamedTuple):
    """The traits of a list's arrays, and each one's distance in bytes from the first."""

    items: tuple[tuple[Any, ...], ...]
    offsets: tuple[int, ...]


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
            shared = framework_of(value[0]) if len(set(map(type, value))) == 1 else None
            named = (self._peek(item, f"{name}[{index}]") for index, item in enumerate(value))
            peeked = list(map(shared.peek, value) if shared else named)
            address = peeked[0][0] if peeked else 0
            description = Listed(tuple([each for _, each in peeked]), tuple([at - address for at, _ in peeked]))
        else:
            address, description = self._peek(value, name)
        self.addresses.append(address)
        self.owners.append(value)
        return description

    def _peek(self, value: Any, name: str) -> tuple[int, tuple[Any, ...]]:
        framework = framework_of(value)
        if framework is not None:
            return framework.peek(value)
        adopted = foreign.adopt(value, name)
        self.views += (adopted.array,)
        self.streams += () if adopted.stream is None else (adopted.stream,)
        address, description = self._peek(adopted.array, name)
        return address, tuple(Traits(*description)._replace(writable=adopted.writable))


def traits_of(description: tuple[Any, ...]) -> list[Traits]:
    return [Traits(*each) for each in (description.items if isinstance(description, Listed) else [description])]
