"""Reading a list of arrays. A list of small images takes the host longer than the GPU, so every microsecond counts."""

import weakref
from collections.abc import Hashable, Sequence
from operator import call, is_
from typing import Any, NamedTuple

from opspec.api.frameworks import Traits, framework_of
from opspec.api.recent import remember

_LISTS_KEPT = 64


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


class _Seen(NamedTuple):
    arrays: list[weakref.ref[Any]]
    address: int
    listed: Listed


_seen: dict[Hashable, _Seen] = {}  # by the identity of the first array


def traits_of(description: tuple[Any, ...]) -> list[Traits]:
    return description.items if isinstance(description, Listed) else [Traits(*description)]


def kinds_of(description: tuple[Any, ...]) -> list[Traits]:
    """The traits of enough arrays to show every framework, dtype and device among them."""
    return [Traits(*each) for each in (description.others if isinstance(description, Listed) else [description])]


def peek_alike(arrays: Sequence[Any]) -> tuple[int, Listed] | None:
    """The first address and the description, read a field at a time; None unless the arrays are of one kind."""
    seen = _seen.get(id(arrays[0])) if arrays else None
    if seen and _is_unchanged(seen, arrays):
        return seen.address, seen.listed
    framework = framework_of(arrays[0]) if len(set(map(type, arrays))) == 1 else None
    if not framework or not (alike := framework.peek_alike(arrays)):
        return None
    addresses, shapes, strides = alike
    listed = Listed(shapes, strides, _offsets(addresses), (framework.peek(arrays[0])[1],))
    if framework.only_shapes_change:
        remember(_seen, id(arrays[0]), _Seen(list(map(weakref.ref, arrays)), addresses[0], listed), _LISTS_KEPT)
    return addresses[0], listed


def join(peeked: list[tuple[int, tuple[Any, ...]]]) -> tuple[int, Listed]:
    """The first address and the description of arrays that were read one by one."""
    addresses = [address for address, _ in peeked]
    traits = tuple(Traits(*description) for _, description in peeked)
    shapes, strides = tuple(each.shape for each in traits), tuple(each.strides for each in traits)
    return next(iter(addresses), 0), Listed(shapes, strides, _offsets(addresses), traits)


def _offsets(addresses: list[int]) -> tuple[int, ...]:
    return tuple([address - addresses[0] for address in addresses])


def _is_unchanged(seen: _Seen, arrays: Sequence[Any]) -> bool:
    are_the_same = len(arrays) == len(seen.arrays) and all(map(is_, map(call, seen.arrays), arrays))
    try:
        return are_the_same and tuple([array.shape for array in arrays]) == seen.listed.shapes
    except AttributeError:  # None in the list, where a dead reference also gives None
        return False
