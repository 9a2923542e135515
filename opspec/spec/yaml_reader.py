"""Bytes to plain data by YAML 1.2's rules, within the format's limits.

PyYAML's own loader follows YAML 1.1 (`no` is false, `010` is eight), keeps the last of two equal keys and does not
count what aliases repeat, so the data is built here from its parser's events.
"""

import json
import re
from collections.abc import Iterator
from itertools import pairwise

import yaml

from opspec.errors import Diagnostic, Position, SpecError
from opspec.spec.source import KeyPath, Place, Source

MAX_BYTES = 1_000_000
MAX_DEPTH = 64
MAX_VALUES = 50_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_TRUTHS = {"yes": True, "on": True, "no": False, "off": False}
_GROUPED_DIGITS = re.compile(r"(?<=[0-9a-fA-F])_(?=[0-9a-fA-F])")
_KEYS_OF_CODE = ("semantics", "call", "let", "requires", "require", "where")
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_PREFIXED_INTEGER = re.compile(r"0x[0-9a-fA-F]{1,100}|0o[0-7]{1,100}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NON_FINITE = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)


def decode(content: bytes, file: str) -> Source:
    """Read a spec's bytes, in any of the encodings and line ends that editors save."""
    if len(content) > MAX_BYTES:
        raise SpecError([Diagnostic(file, Position(), "E101", "the spec is larger than 1 MB", "split it with `use`")])
    try:
        text = content.decode(json.detect_encoding(content))  # JSON's rule is YAML's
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


def as_numbers(value: object) -> object:
    """Where only numbers or truths can stand, `yes` and `65_535` are such too. Elsewhere they may be names."""
    if isinstance(value, list):
        return [as_numbers(each) for each in value]
    if not isinstance(value, str):
        return value
    number = resolve(_GROUPED_DIGITS.sub("", value)) if "_" in value else None
    return number if isinstance(number, int | float) else _TRUTHS.get(value.lower(), value)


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
        self.anchored: dict[str, list[yaml.Event]] = {}
        self.seen: list[yaml.Event] = []
        self.repeated: list[yaml.Event] = []  # the rest of an alias's value, last first
        self.defined: set[int] = set()
        self.characters = 0

    def document(self) -> object:
        documents: list[object] = []
        for event in self.events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            first = self._next()
            if isinstance(first, yaml.ScalarEvent) and not first.value:
                continue
            if documents:
                raise self._refuse(event, "E103", "a second YAML document starts here", "keep one spec in a file")
            documents.append(self._value(first, (), _position(first)))
        return documents[0] if documents else None

    def _next(self) -> yaml.Event:
        """An alias stands for the events of its value, so the limits count that again."""
        if not self.repeated:
            event = next(self.events)
            if not isinstance(event, yaml.AliasEvent):
                self.seen.append(event)
                return event
            if event.anchor not in self.anchored:
                message = f"no complete value above has the anchor `&{event.anchor}`"
                raise self._refuse(event, "E106", message, "define it first; quote text that starts with `*`")
            self.repeated = self.anchored[event.anchor][::-1]
        self.seen.append(self.repeated.pop())
        return self.seen[-1]

    def _value(self, event: yaml.Event, path: KeyPath, key_position: Position) -> object:
        self._check_limits(event, path)
        start = len(self.seen) - 1
        if isinstance(event, yaml.ScalarEvent):
            self.source.places[path] = Place(_position(event), key_position, event.value, event.style or "")
            self._check_folding(event, path)
            value = event.value if event.style or event.tag else resolve(event.value)
        else:
            self.source.places[path] = Place(_position(event), key_position)
            value = self._sequence(path) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(path)
        if (anchor := getattr(event, "anchor", None)) and id(event) not in self.defined:
            self.defined.add(id(event))
            self.anchored[anchor] = self.seen[start:]
        return value

    def _sequence(self, path: KeyPath) -> list[object]:
        items: list[object] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(event, (*path, len(items)), _position(event)))
        return items

    def _mapping(self, path: KeyPath) -> dict[str, object]:
        entries: dict[str, object] = {}
        written: dict[str, int] = {}
        while not isinstance(key := self._next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._refuse(key, "E103", "a key must be a plain name", "quote text that holds brackets")
            if key.value in written:
                message = f"`{key.value}` is repeated; it is first set on line {written[key.value]}"
                self.mistakes.append(self.source.at(_position(key), "E105", message, "keep one of the two"))
            written.setdefault(key.value, _position(key).line)
            first_place = len(self.source.places)
            value = self._value(self._next(), (*path, key.value), _position(key))
            if key.value == "<<" and not key.style:
                self._merge(key, value, entries, path, first_place)
            else:
                entries[key.value] = value
        return entries

    def _merge(self, key: yaml.Event, value: object, entries: dict[str, object], path: KeyPath, first: int) -> None:
        """What is written out wins, and then the earliest of the merged. `first` counts the places before `<<`."""
        places = self.source.places
        merged_places = [places.popitem() for _ in range(len(places) - first)]
        for index, mapping in enumerate(value if isinstance(value, list) else [value]):
            if not isinstance(mapping, dict):
                raise self._refuse(key, "E106", "`<<` takes a mapping, or a list of them", "write `<<: *name`")
            new = {name: each for name, each in mapping.items() if name not in entries}
            entries |= new
            root = (*path, "<<", index) if isinstance(value, list) else (*path, "<<")
            for inner, place in merged_places:
                if inner[: len(root)] == root and len(inner) > len(root) and inner[len(root)] in new:
                    places[(*path, *inner[len(root) :])] = place

    def _check_folding(self, event: yaml.ScalarEvent, path: KeyPath) -> None:
        """YAML joins the lines of `>` and of quoted text, so a comment in code would swallow the next line."""
        key = next((part for part in reversed(path) if isinstance(part, str)), None)
        if key not in _KEYS_OF_CODE or event.style == "|" or "#" not in event.value or not event.end_mark:
            return
        first = _position(event).line
        for number, (line, after) in enumerate(pairwise(self.source.lines[first - 1 : event.end_mark.line + 1]), first):
            comment, swallowed = "".join(line.partition("#")[1:]), after.strip().rstrip("\"'")
            if comment and swallowed[:1] not in ("", "#") and f"{comment} {swallowed}" in event.value:
                message = "YAML joins these lines, so this comment swallows the next one"
                position = Position(number, line.index("#") + 1)
                raise SpecError([self.source.at(position, "E107", message, f"write `{key}: |`, which keeps lines")])

    def _check_limits(self, event: yaml.Event, path: KeyPath) -> None:
        self.count += 1
        self.characters += len(getattr(event, "value", ""))
        if self.characters > MAX_BYTES:
            raise self._refuse(event, "E101", "with its aliases written out the spec is over 1 MB", "shorten it")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise self._refuse(event, "E106", "YAML tags are not allowed", "remove the tag")
        if len(path) > MAX_DEPTH:
            raise self._refuse(event, "E101", f"the spec is more than {MAX_DEPTH} levels deep", "flatten it")
        if self.count > MAX_VALUES:
            raise self._refuse(event, "E101", f"the spec holds more than {MAX_VALUES:,} values", "shorten its lists")

    def _refuse(self, event: yaml.Event, code: str, message: str, help: str) -> SpecError:
        return SpecError([*self.mistakes, self.source.at(_position(event), code, message, help)])
