"""Where in the user's code something was traced, so that a mistake is reported at that line."""

import linecache
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

import numpy as np

from opspec.errors import Diagnostic, Position, SpecError
from opspec.spec.source import KeyPath, Source

_NOT_THE_USERS = (f"{Path(__file__).parents[2]}/", f"{Path(np.__file__).parent}/")


@dataclass(frozen=True)
class Line:
    file: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"

    def diagnostic(self, code: str, message: str, help: str) -> Diagnostic:
        text = linecache.getline(self.file, self.number).rstrip()
        position = Position(self.number, len(text) - len(text.lstrip()) + 1)
        return Diagnostic(self.file, position, code, message, help, text)


def users_line(frames: Iterable[tuple[FrameType, int]] | None = None, otherwise: Line | None = None) -> Line:
    """The innermost of the frames, by default those of the stack."""
    lines = (Line(frame.f_code.co_filename, number) for frame, number in frames or traceback.walk_stack(None))
    own = (line for line in lines if not line.file.startswith(_NOT_THE_USERS))
    return next(own, otherwise or Line("<pipeline>", 1))


def mistake(message: str, help: str) -> SpecError:
    return SpecError([users_line().diagnostic("E230", message, help)])


@dataclass
class TracedSource(Source):
    """A position's line is a place in `origins`, counted from 1."""

    origins: list[Line] = field(default_factory=list)

    def at(self, position: Position, code: str, message: str, help: str = "") -> Diagnostic:
        return self.origins[position.line - 1].diagnostic(code, message, help)

    def origin_of(self, path: KeyPath) -> str:
        return f"{self.origins[self.place(path).position.line - 1]}: "
