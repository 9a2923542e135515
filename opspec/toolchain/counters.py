"""How much this process has compiled and launched."""

from dataclasses import dataclass

from opspec.core import native

_compiled: list[int] = []  # appending is atomic, and leaves no lock for a forked child to inherit


@dataclass(frozen=True)
class Stats:
    compiles: int
    launches: int


def note_compiles(count: int) -> None:
    _compiled.append(count)


def stats() -> Stats:
    """The kernels compiled (not those found in the cache) and launched so far, on any back end."""
    return Stats(sum(_compiled), native.launches())
