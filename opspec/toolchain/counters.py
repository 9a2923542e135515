"""How much this process has compiled and launched."""

from dataclasses import dataclass
from itertools import count
from threading import Lock


@dataclass(frozen=True)
class Stats:
    compiles: int
    launches: int


class _Counter:
    """A step of `itertools.count` is atomic, so a launch takes no lock. Reading takes a step too."""

    def __init__(self) -> None:
        self.step = count().__next__
        self._readings = count()
        self._lock = Lock()

    def add(self, amount: int) -> None:
        for _ in range(amount):
            self.step()

    def read(self) -> int:
        with self._lock:
            return self.step() - next(self._readings)


compiles = _Counter()
launches = _Counter()


def stats() -> Stats:
    """The kernels compiled (not those found in the cache) and launched so far, on any back end."""
    return Stats(compiles.read(), launches.read())
