"""How much this process has compiled and launched."""

from dataclasses import dataclass
from threading import Lock


@dataclass(frozen=True)
class Stats:
    compiles: int
    launches: int


class _Counter:
    def __init__(self) -> None:
        self.value = 0
        self._lock = Lock()

    def add(self, amount: int) -> None:
        with self._lock:
            self.value += amount


compiles = _Counter()
launches = _Counter()


def stats() -> Stats:
    """The kernels compiled (not those found in the cache) and launched so far, on any back end."""
    return Stats(compiles.value, launches.value)
