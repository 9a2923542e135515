"""The steps of an operator: specs with some of their arguments, that do not know their source yet."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from textwrap import shorten
from typing import Any

from opspec.errors import Code, InvalidArgument, suggest
from opspec.spec.model import Spec


@dataclass(eq=False, slots=True)
class Part:
    """One spec in a chain. `tapped` also writes its result; a tap at the start of a chain has no spec."""

    spec: Spec | None
    arguments: dict[str, Any] = field(default_factory=dict)
    tapped: bool = False

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={_briefly(value)}" for name, value in self.arguments.items())
        return f"{self.spec.name}({shown}){' -> tap' * self.tapped}" if self.spec else "tap"

    def given(self, images: tuple[Any, ...], arguments: Mapping[str, Any]) -> "Part":
        """The same part with later inputs, options and params bound."""
        assert self.spec is not None
        bound = {**self.arguments, **arguments}
        if images:
            open_inputs = [name for name in self.spec.definition.later_inputs if name not in bound]
            if len(images) > len(open_inputs):
                message = f"a step of {self.spec.name} takes {len(open_inputs)} images"
                raise InvalidArgument(Code.UNKNOWN_ARGUMENT, message)
            bound.update(zip(open_inputs, images, strict=False))
        check_names(self.spec, arguments)
        return Part(self.spec, bound, self.tapped)


@dataclass(frozen=True)
class Step:
    """Something to pass to `opspec.fuse`."""

    parts: tuple[Part, ...]

    def __repr__(self) -> str:
        return f"<opspec step {' -> '.join(map(repr, self.parts))}>"


def _briefly(value: Any) -> str:
    if getattr(value, "shape", None):
        return f"<array {'x'.join(map(str, value.shape))}>"
    return shorten(repr(value), 32, placeholder=" ...")


def check_names(spec: Spec, names: Iterable[str]) -> None:
    known = spec.keywords
    for name in names:
        if name not in known:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"{spec.name} takes no `{name}`; {suggest(name, known)}")


def join(steps: list[Step]) -> tuple[Part, ...]:
    """One chain, in which each tap belongs to the part before it."""
    parts: list[Part] = []
    for step in steps:
        for part in step.parts:
            if part.spec is None and parts and not parts[-1].tapped:
                parts[-1] = Part(parts[-1].spec, parts[-1].arguments, tapped=True)
            else:
                parts.append(part)
    return tuple(parts)
