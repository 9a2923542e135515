"""A call's array arguments, split into what repeats from call to call and what does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opspec.runtime import foreign
from opspec.runtime.frameworks import Traits, framework_of


class Listed(NamedTuple):
    """A list's arrays: each one's shape, strides and distance in bytes from the first, and the rest of their traits."""

    shapes: tuple[tuple[int, ...], ...]
    strides: tuple[tuple[int, ...], ...]
    offsets: tuple[int, ...]
    others: tuple[tuple[Any, ...], ...]  # the first array's traits alone, if the arrays differ only in the above

    @property
    def items(self) -> list[Traits]:
        if len(self.others) == len(self.shapes):
            return [Traits(*each) for each in self.others]
        framework, _, _, dtype, device, writable, misalignment = self.others[0]
        return [
            Traits(framework, shape, strides, dtype, device, writable, (misalignment + offset) & 15)
            for shape, strides, offset in zip(self.shapes, self.strides, self.offsets, strict=True)
        ]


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

    def _peek_list(self, arrays: Sequence[Any], name: str) -> tuple[int, Listed]:
        """A long list of small images is bound by this, so arrays that are alike are read a field at a time."""
        shared = framework_of(arrays[0]) if len(set(map(type, arrays))) == 1 else None
        if shared and (alike := shared.peek_alike(arrays)):
            addresses, shapes, strides = alike
            others: tuple[tuple[Any, ...], ...] = (shared.peek(arrays[0])[1],)
        else:
            peeked = [self._peek(item, f"{name}[{index}]") for index, item in enumerate(arrays)]
            addresses, others = [address for address, _ in peeked], tuple([each for _, each in peeked])
            shapes, strides = (tuple([each[field] for each in others]) for field in (1, 2))
        first = addresses[0] if addresses else 0
        return first, Listed(shapes, strides, tuple([address - first for address in addresses]), others)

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
    return description.items if isinstance(description, Listed) else [Traits(*description)]
