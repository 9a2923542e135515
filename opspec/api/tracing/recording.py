"""The steps that a function has made so far, and the spec that they add up to."""

import json
import keyword
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from opspec.api.tracing.places import Line, TracedSource, mistake, users_line
from opspec.errors import Position, SpecError
from opspec.lang.lower import Link, sketch
from opspec.lang.syntax import BUILT_IN_NAMES
from opspec.lang.values import NeedsChannelCount
from opspec.spec.fields import OptionValue
from opspec.spec.messages import reword
from opspec.spec.model import Definition, PixelType, Spec
from opspec.spec.rules import broken_rules
from opspec.spec.source import KeyPath, Place

IN_PROGRESS: list[None] = []  # in any thread, so that a plain call needs only one quick look
_current: ContextVar["Recording | None"] = ContextVar("recording", default=None)


@dataclass
class Recorded:
    """A step as a spec has it, but for its operator's name and its branches."""

    keys: dict[str, Any]
    line: Line
    operator: Spec | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    branches: list[list["Recorded"]] = field(default_factory=list)


@dataclass(eq=False)
class Block:
    """The whole function, or one branch of a switch."""

    recording: "Recording"
    depth: int
    steps: list[Recorded] = field(default_factory=list)


class Recording:
    """`header` has the spec's keys that follow from the function's signature."""

    def __init__(
        self, header: dict[str, Any], line: Line, types: Sequence[PixelType], options: Mapping[str, OptionValue]
    ) -> None:
        self.header, self.line, self.types, self.options = header, line, tuple(types), dict(options)
        self.blocks = [Block(self, 0)]
        self.root = self.blocks[0]
        self.names = {name for section in ("inputs", "params", "options") for name in header.get(section, ())}
        self.reports: list[str] = []
        self.ending: dict[str, Any] = {}  # the spec's keys about its outputs
        self.looked_at: set[tuple[int, int]] = set()  # each an input's place, and 0 for its dtype or 1 for its channels
        self.has_drawn = False
        self.reports_draws = True

    @staticmethod
    def current() -> "Recording | None":
        return _current.get()

    @contextmanager
    def in_progress(self) -> Iterator[None]:
        token = _current.set(self)
        IN_PROGRESS.append(None)
        try:
            yield
        finally:
            IN_PROGRESS.pop()
            _current.reset(token)
            self.blocks = []

    @contextmanager
    def branch(self) -> Iterator[Block]:
        self.blocks.append(Block(self, len(self.blocks)))
        try:
            yield self.blocks[-1]
        finally:
            self.blocks.pop()

    def check_reach(self, block: Block) -> None:
        if block not in self.blocks:
            raise mistake("this was made in a branch or a pipeline that has ended", "return it, or make it before")

    def fresh_name(self, stem: str) -> str:
        name, number = stem, 1
        while name in self.names or name in (*BUILT_IN_NAMES, "channels") or keyword.iskeyword(name):
            number += 1
            name = f"{stem}_{number}"
        self.names.add(name)
        return name

    def add(self, keys: dict[str, Any], block: Block | None = None) -> Recorded:
        steps = (block or self.blocks[-1]).steps
        steps.append(Recorded(keys, users_line()))
        return steps[-1]

    def fact(self, image: str, which: int) -> Any:
        """An image's dtype or channel count. The trace then holds only for inputs that give the same."""
        inputs = list(self.header["inputs"])
        if image in inputs:
            self.looked_at.add((inputs.index(image), which))
            found = self.types[inputs.index(image)][which]
        else:
            self.looked_at.update((place, each) for place in range(len(inputs)) for each in (0, 1))
            steps = [*(step for block in self.blocks for step in block.steps), Recorded({"from": image}, self.line)]
            link = Link(
                assemble(self.header, steps, self.line), tuple(self.options.items()), input_types=self.types[1:]
            )
            program = sketch((link,), *self.types[0])
            result = program.buffers[program.outputs[0]]
            found = (result.dtype, result.channels)[which]
        if not found:
            raise NeedsChannelCount
        return found

    def holds_for(self, types: Sequence[PixelType], options: Mapping[str, OptionValue]) -> bool:
        return options == self.options and all(
            types[place][which] == self.types[place][which] for place, which in self.looked_at
        )

    def spec(self) -> Spec:
        return assemble(self.header | self.ending | {"reports": self.reports}, self.root.steps, self.line)


def as_data(steps: list[Recorded], name_of: Callable[[Spec], str]) -> list[dict[str, Any]]:
    listed = []
    for step in steps:
        action = {name_of(step.operator): step.arguments} if step.operator else {}
        branches = {"branches": [as_data(each, name_of) for each in step.branches]} if step.branches else {}
        listed.append(action | step.keys | branches)
    return listed


def assemble(keys: dict[str, Any], steps: list[Recorded], line: Line) -> Spec:
    """Whatever is wrong outside the steps is blamed on `line`."""
    names: dict[Spec, str] = {}

    def name_of(spec: Spec) -> str:
        is_taken = spec.name in names.values()
        return names.setdefault(spec, f"{spec.name}_{len(names)}" if is_taken else spec.name)

    text = json.dumps(keys | {"pipeline": as_data(steps, name_of)})
    source = TracedSource(line.file, text, origins=[line])
    for path, origin in _origins(steps, ("pipeline",)):
        source.origins.append(origin)
        source.places[path] = Place(Position(len(source.origins)), Position(len(source.origins)))
    try:
        definition = Definition.model_validate(json.loads(text))
    except ValidationError as error:
        raise SpecError(reword(error, source)) from None
    if mistakes := list(broken_rules(definition, source)):
        raise SpecError(mistakes)
    return Spec(definition, source, Path(line.file), {name: spec for spec, name in names.items()})


def _origins(steps: list[Recorded], path: KeyPath) -> Iterator[tuple[KeyPath, Line]]:
    for index, step in enumerate(steps):
        yield (*path, index), step.line
        for number, branch in enumerate(step.branches):
            yield from _origins(branch, (*path, index, "branches", number))
