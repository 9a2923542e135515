"""A spec's text, and where each of its values was written."""

from dataclasses import dataclass, field
from typing import TypeAlias

from opspec.errors import Diagnostic, Position

KeyPath: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True)
class Place:
    """Where a value starts. For a scalar, also its text and its YAML style (`|`, a quote, or nothing)."""

    position: Position
    key_position: Position
    text: str = ""
    style: str = ""


@dataclass
class Source:
    file: str
    text: str
    places: dict[KeyPath, Place] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.lines = self.text.split("\n")

    def place(self, path: KeyPath) -> Place:
        """The place of the value at `path`, or of its nearest parent that was written."""
        while path and path not in self.places:
            path = path[:-1]
        return self.places.get(path, Place(Position(), Position()))

    def at(self, position: Position, code: str, message: str, help: str = "") -> Diagnostic:
        return Diagnostic(self.file, position, code, message, help, self._line(position.line))

    def at_value(self, path: KeyPath, code: str, message: str, help: str = "") -> Diagnostic:
        place = self.place(path)
        return self.at(place.position if place.text else place.key_position, code, message, help)

    def at_key(self, path: KeyPath, code: str, message: str, help: str = "") -> Diagnostic:
        return self.at(self.place(path).key_position, code, message, help)

    def inside(self, path: KeyPath, line: int, column: int) -> Position:
        """Turn a line (from 1) and column (from 0) of the scalar at `path` into a position in the file."""
        place = self.place(path)
        if place.style == "|":
            written = self._line(place.position.line + line)
            own_lines = place.text.split("\n")
            indent = len(written) - len(own_lines[min(line, len(own_lines)) - 1])
            return Position(place.position.line + line, max(indent, 0) + column + 1)
        if line == 1 and place.style != ">":
            opening_quote = 1 if place.style else 0
            return Position(place.position.line, place.position.column + opening_quote + column)
        return place.position

    def origin_of(self, path: KeyPath) -> str:
        """What a call's refusal starts with. A spec's own words are enough, unlike those of traced code."""
        return ""

    def _line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""
