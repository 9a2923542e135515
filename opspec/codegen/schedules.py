"""How a stage's work is shared out. `gpu/choice.py` and `cpu/choice.py` choose one; each has a file that lowers it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias


@dataclass(frozen=True)
class Pixels:
    """A GPU thread computes one pixel."""

    def __str__(self) -> str:
        return "a pixel at a time"


@dataclass(frozen=True)
class Tiles:
    """A GPU thread computes a rectangle of pixels, which share their loads."""

    width: int
    height: int

    def __str__(self) -> str:
        return f"tile {self.width} x {self.height}"


@dataclass(frozen=True)
class Stacks:
    """A GPU thread computes tiles one below another, which share all that follows from their columns.

    A loop along a row is unrolled to the first of `unrolled_turns` that is enough, so that its weights are among that.
    """

    width: int
    height: int
    unrolled_turns: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"stack of tiles {self.width} x {self.height}"


@dataclass(frozen=True)
class ByLength:
    """Wide stacks for a call whose loops along a row they unroll, and narrow ones for any other."""

    wide: Stacks
    narrow: Stacks

    def __str__(self) -> str:
        return f"{self.wide}, or {self.narrow} where loops are long"


@dataclass(frozen=True)
class Strips:
    """A GPU thread walks down a few columns of a resampler, and keeps what it has made of the last few source rows."""

    width: int

    def __str__(self) -> str:
        return f"strip {self.width} wide"


@dataclass(frozen=True)
class ByScale:
    """Strips for a call in which rows of the result share enough source rows, and tiles for any other."""

    strips: Strips
    tiles: Tiles

    def __str__(self) -> str:
        return f"{self.tiles}, or {self.strips} where rows are shared"


@dataclass(frozen=True)
class Slides:
    """A GPU thread walks down a few columns. Its sums gain the row that enters, and lose the one that leaves."""

    width: int

    def __str__(self) -> str:
        return f"sliding sums, {self.width} wide"


class RunLoop(StrEnum):
    LOOKUP = "a table of 256 results"
    PLAIN = "a plain loop"
    VECTORS = "vectors, if the work suits them"


@dataclass(frozen=True)
class Runs:
    """The CPU takes `height` rows at once, cut into runs. Each case of the stage has one of `loops`."""

    height: int
    loops: tuple[RunLoop, ...]

    def __str__(self) -> str:
        loops = " and ".join(dict.fromkeys(self.loops))
        return f"{self.height} row(s) at once, by {loops}" if loops else str(Pixels())


@dataclass(frozen=True)
class LineOfSums:
    """The CPU slides a whole line of sums down the image, and makes each row from it by `runs`."""

    runs: Runs

    def __str__(self) -> str:
        return f"a sliding line of sums, then {self.runs}"


@dataclass(frozen=True)
class Reduction:
    """A block gathers a region's contributions, `width` positions at a time in each thread."""

    width: int

    def __str__(self) -> str:
        return f"{self.width} position(s) at once"


@dataclass(frozen=True)
class Total:
    """The CPU folds along rows, for a whole image's sum or maximum."""

    def __str__(self) -> str:
        return "folds along rows"


@dataclass(frozen=True)
class Scan:
    """A block takes one row of a running sum."""

    def __str__(self) -> str:
        return "a row to a block"


@dataclass(frozen=True)
class RunningSums:
    """The CPU adds up each row from left to right. For an integral it also adds the row above."""

    def __str__(self) -> str:
        return "running sums, in order"


@dataclass(frozen=True)
class Walk:
    """A thread takes one row of a recurrence."""

    def __str__(self) -> str:
        return "a row to a thread, in order"


@dataclass(frozen=True)
class Bands:
    """A block walks down some columns, about `rows` at a step. Of a table it keeps only the rows that a step reads."""

    filler: "Schedule"
    reader: "Schedule"
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"bands {self.columns} wide ({self.filler}, then {self.reader})"


@dataclass(frozen=True)
class Parts:
    """Several stages in one launch."""

    schedules: tuple["Schedule", ...]
    is_sequence: bool = False

    def __str__(self) -> str:
        return (", then " if self.is_sequence else ", beside ").join(map(str, self.schedules))


Schedule: TypeAlias = (
    Parts
    | Bands
    | Pixels
    | Tiles
    | Stacks
    | Strips
    | ByScale
    | ByLength
    | Slides
    | Runs
    | LineOfSums
    | Reduction
    | Total
    | Scan
    | RunningSums
    | Walk
)
