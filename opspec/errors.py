"""The exceptions that opspec raises."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import takewhile

_MOST_LISTED = 16


class Code(StrEnum):
    """Why a call was refused. The values are stable."""

    UNSUPPORTED_ARRAY = "unsupported-array"
    UNSUPPORTED_DTYPE = "unsupported-dtype"
    UNSUPPORTED_CHANNELS = "unsupported-channels"
    UNSUPPORTED_LAYOUT = "unsupported-layout"
    UNSUPPORTED_CELL = "unsupported-cell"
    UNSUPPORTED_VARSHAPE = "unsupported-varshape"
    BAD_RANK = "bad-rank"
    BAD_SIZE = "bad-size"
    INPUT_MISMATCH = "input-mismatch"
    BATCH_MISMATCH = "batch-mismatch"
    DEVICE_MISMATCH = "device-mismatch"
    OUTPUT_MISMATCH = "output-mismatch"
    OUTPUT_READ_ONLY = "output-read-only"
    OUTPUT_OVERLAP = "output-overlap"
    UNKNOWN_ARGUMENT = "unknown-argument"
    MISSING_ARGUMENT = "missing-argument"
    BAD_OPTION = "bad-option"
    BAD_BACKEND = "bad-backend"
    BAD_STREAM = "bad-stream"
    BAD_STEP = "bad-step"
    PARAM_TYPE = "param-type"
    PARAM_SHAPE = "param-shape"
    PARAM_RANGE = "param-range"
    PARAM_ON_DEVICE = "param-on-device"
    REQUIRES = "requires"
    BAD_FRAME = "bad-frame"
    BAD_STATE = "bad-state"


class InvalidArgument(ValueError):
    """A call broke one of the operator's rules. Nothing has been written."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"


class BackendUnavailable(RuntimeError):
    """This machine cannot run the back end that was asked for."""


class CompilerBug(RuntimeError):
    """opspec produced something invalid: our fault, never the spec author's."""


@dataclass(frozen=True, order=True)
class Position:
    """A place in a spec file, counted from 1."""

    line: int = 1
    column: int = 1


@dataclass(frozen=True, order=True)
class Diagnostic:
    """One mistake in a spec."""

    file: str
    position: Position
    code: str
    message: str
    help: str = ""
    source_line: str = ""

    def __str__(self) -> str:
        lines = [f"{self.file}:{self.position.line}:{self.position.column}: {self.code} {self.message}"]
        if self.source_line.strip():
            start = max(self.position.column - 80, 0)
            lines.append("  | " + self.source_line[start : start + 160].replace("\t", " "))
            lines.append("  | " + " " * (self.position.column - 1 - start) + "^")
        if self.help:
            lines.append(f"  help: {self.help}")
        return "\n".join(lines)


class SpecError(ValueError):
    """A spec cannot be compiled. `diagnostics` holds every mistake found, in file order."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(sorted(set(diagnostics)))
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def suggest(word: object, choices: Iterable[object], otherwise: str = "see the manual for the choices") -> str:
    """Word a hint for a name that is not among the choices: the one meant, if it is a slip; else a short list."""
    names = list(dict.fromkeys(map(str, choices)))
    typed = _letters(str(word)[:100])
    meant = [name for name in names if _letters(name) == typed]
    if not meant and not _means_something_else(str(word)):
        meant = [name for name in names if _is_slip(typed, _letters(name))]
    if len(meant) == 1:
        return f"did you mean `{meant[0]}`?"
    if len(names) > _MOST_LISTED:
        names = meant or [name for name in names if len(typed) > 2 and typed in _letters(name)]
        return f"perhaps one of {', '.join(names)}" if 0 < len(names) <= _MOST_LISTED else otherwise
    return f"choose from {', '.join(names)}" if names else "remove it"


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace(" ", "")


def _means_something_else(word: str) -> bool:
    """21 is no slip for 2, nor `sinh` for `sin`, nor `uint32` for `int32`."""
    import numpy

    return not any(map(str.isalpha, word)) or word.lower() in (*dir(math), *dir(numpy))


def _is_slip(typed: str, name: str) -> bool:
    """Two neighbours swapped; in a longer word one letter wrong, missing or extra; in a long one, two."""
    start = len(list(takewhile(bool, map(str.__eq__, typed, name))))
    rest, wanted = typed[start:], name[start:]
    if len(name) >= 3 and rest[1::-1] + rest[2:] == wanted:
        return True
    if len(name) >= 4 and (rest[1:] in (wanted, wanted[1:]) or rest == wanted[1:]):
        return True
    return len(name) >= 11 and SequenceMatcher(None, typed, name).ratio() >= 0.88
