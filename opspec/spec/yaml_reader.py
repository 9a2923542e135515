"""Bytes to plain data by YAML 1.2's rules, within the format's limits.

PyYAML's own loader follows YAML 1.1 (`no` is false, `010` is eight), keeps the last of two equal keys and expands
aliases, so the data is built here from its parser's events.
"""

import codecs
import re
from collections.abc import Iterator

import yaml

from opspec.errors import Diagnostic, Position, SpecError
from opspec.spec.source import KeyPath, Place, Source

MAX_BYTES = 1_000_000
MAX_DEPTH = 64
MAX_VALUES = 50_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_PREFIXED_INTEGER = re.compile(r"0x[0-9a-fA-F]{1,100}|0o[0-7]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NON_FINITE = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)


def decode(content: bytes, file: str) -> Source:
    """Read a spec's bytes, in any of the encodings and line ends that editors save."""
    if len(content) > MAX_BYTES:
        raise SpecError([Diagnostic(file, Position(), "E101", "the spec is larger than 1 MB", "split it with `use`")])
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS if content.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in content[:2]:
        encoding = "utf-16-be" if content[0] == 0 else "utf-16-le"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        position = Position(content.count(b"\n", 0, error.start) + 1)
        raise SpecError([Diagnostic(file, position, "E102", "this line is not UTF-8", "save it as UTF-8")]) from None
    lines = re.split(r"\r\n|\r|\n", text.removesuffix("\x1a"))
    return Source(file, "\n".join(line.rstrip(" \t") for line in lines))


def read(source: Source) -> tuple[object, list[Diagnostic]]:
    """Return the document and its recoverable mistakes, and record each value's place in `source`."""
    try:
        reader = _Reader(source)
        return reader.document(), reader.mistakes
    except yaml.YAMLError as error:
        raise SpecError([_syntax_error(source, error)]) from None


def resolve(text: str) -> object:
    """What an unquoted scalar means."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _PREFIXED_INTEGER.fullmatch(text):
        return int(text, 0)
    if _FLOAT.fullmatch(text):
        return float(text)
    if _NON_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    return text


def _position(event: yaml.Event) -> Position:
    mark = event.start_mark
    return Position(mark.line + 1, mark.column + 1) if mark else Position()


def _syntax_error(source: Source, error: yaml.YAMLError) -> Diagnostic:
    if isinstance(error, yaml.reader.ReaderError):
        control = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]", source.text)
        line = source.text.count("\n", 0, control.start() if control else 0) + 1
        return source.at(Position(line), "E102", "this line holds a control character", "remove it")
    mark = getattr(error, "problem_mark", None)
    position = Position(mark.line + 1, mark.column + 1) if mark else Position()
    problem = f"invalid YAML: {getattr(error, 'problem', error)}"
    found = source.at(position, "E103", problem, "check the indentation; quote text that holds `: `, `,` or brackets")
    if re.match(r" *\t", found.source_line):
        return source.at(position, "E104", "a tab is used for indentation", "indent with spaces")
    if found.source_line.startswith("```") or source.text.lstrip().startswith("```"):
        return source.at(position, "E103", "the spec is inside a Markdown fence", "remove the lines of backticks")
    for number, text in enumerate(source.lines[: position.line], start=1):
        if re.match(r"[ \w-]*:?\xa0", text):
            message = "a no-break space stands where YAML needs a plain one"
            return source.at(Position(number, text.index("\xa0") + 1), "E104", message, "retype the space")
    return found


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.events: Iterator[yaml.Event] = iter(yaml.parse(source.text, Loader=_LOADER))
        self.mistakes: list[Diagnostic] = []
        self.count = 0

    def document(self) -> object:
        documents: list[object] = []
        for event in self.events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            first = next(self.events)
            if isinstance(first, yaml.ScalarEvent) and not first.value:
                continue
            if documents:
                raise self._refuse(event, "E103", "a second YAML document starts here", "keep one spec in a file")
            documents.append(self._value(first, (), _position(first)))
        return documents[0] if documents else None

    def _value(self, event: yaml.Event, path: KeyPath, key_position: Position) -> object:
        self._check_limits(event, path)
        if isinstance(event, yaml.ScalarEvent):
            self.source.places[path] = Place(_position(event), key_position, event.value, event.style or "")
            return event.value if event.style or event.tag else resolve(event.value)
        self.source.places[path] = Place(_position(event), key_position)
        return self._sequence(path) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(path)

    def _sequence(self, path: KeyPath) -> list[object]:
        items: list[object] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            items.append(self._value(event, (*path, len(items)), _position(event)))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, object]:
        entries: dict[str, object] = {}
        while not isinstance(key := next(self.events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._refuse(key, "E103", "a key must be a plain name", "quote text that holds brackets")
            if key.value in entries:
                first = self.source.place((*path, key.value)).key_position.line
                message = f"`{key.value}` is repeated; it is first set on line {first}"
                self.mistakes.append(self.source.at(_position(key), "E105", message, "keep one of the two"))
            entries[key.value] = self._value(next(self.events), (*path, key.value), _position(key))
        return entries

    def _check_limits(self, event: yaml.Event, path: KeyPath) -> None:
        self.count += 1
        if isinstance(event, yaml.AliasEvent):
            raise self._refuse(event, "E106", "YAML aliases are not allowed", "write the value out")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise self._refuse(event, "E106", "YAML tags are not allowed", "remove the tag")
        if len(path) > MAX_DEPTH:
            raise self._refuse(event, "E101", f"the spec is more than {MAX_DEPTH} levels deep", "flatten it")
        if self.count > MAX_VALUES:
            raise self._refuse(event, "E101", f"the spec holds more than {MAX_VALUES:,} values", "shorten its lists")

    def _refuse(self, event: yaml.Event, code: str, message: str, help: str) -> SpecError:
        return SpecError([*self.mistakes, self.source.at(_position(event), code, message, help)])
