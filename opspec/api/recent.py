"""Tables that keep their newest entries."""

from collections.abc import Hashable
from contextlib import suppress
from typing import TypeVar

_Value = TypeVar("_Value")


def remember(table: dict[Hashable, _Value], key: Hashable, value: _Value, limit: int) -> _Value:
    """Add an entry, dropping the oldest past the limit. Threads may race here, at the cost of repeated work only."""
    with suppress(StopIteration, RuntimeError, KeyError):
        while len(table) >= limit:
            del table[next(iter(table))]
    table[key] = value
    return value
