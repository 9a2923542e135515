"""The steps of an operator: specs with some of their arguments, that do not know their source yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from opspec.api.values import choose_option
from opspec.errors import Code, InvalidArgument, suggest
from opspec.lang.lower import Link, argument_prefix, source_name
from opspec.spec.model import Spec
from opspec.toolchain.cache import digest

UNBOUND: dict[str, Callable[[], Any]] = {}
"""By a chain's identity, what makes its operator with no arguments bound. Tracing can pass on a name, but no object."""


@dataclass(frozen=True, eq=False)
class Part:
    """One spec in a chain. `tapped` also writes its result; a tap at the start of a chain has no spec."""

    spec: Spec | None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    tapped: bool = False

    @property
    def later_inputs(self) -> list[str]:
        return self.spec.definition.later_inputs if self.spec else []

    def given(self, images: tuple[Any, ...], arguments: Mapping[str, Any]) -> "Part":
        """The same part with later inputs, options and params bound."""
        assert self.spec is not None
        open_inputs = [name for name in self.later_inputs if name not in self.arguments and name not in arguments]
        if len(images) > len(open_inputs):
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"a step of {self.spec.name} takes {len(open_inputs)} images")
        check_names(self.spec, arguments)
        return replace(self, arguments={**self.arguments, **arguments, **dict(zip(open_inputs, images, strict=False))})

    def link(self, arguments: Mapping[str, Any]) -> Link:
        if self.spec is None:
            return Link(None, (), self.tapped)
        definition = self.spec.definition
        for name, declared in definition.arguments.items():
            if declared.default is None and name not in arguments:
                raise InvalidArgument(Code.MISSING_ARGUMENT, f"{self.spec.name} needs `{name}`")
        chosen = ((name, arguments.get(name, option.default), option) for name, option in definition.options.items())
        return Link(
            self.spec, tuple((name, choose_option(name, option, value)) for name, value, option in chosen), self.tapped
        )


@dataclass(frozen=True)
class Step:
    """Something to pass to `opspec.fuse`."""

    parts: tuple[Part, ...]


def check_names(spec: Spec, arguments: Mapping[str, Any]) -> None:
    definition = spec.definition
    known = [*definition.later_inputs, *definition.options, *definition.params]
    for name in arguments:
        if name not in known:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"{spec.name} takes no `{name}`; {suggest(name, known)}")


def join(steps: list[Step]) -> tuple[Part, ...]:
    """One chain, in which each tap belongs to the part before it."""
    parts: list[Part] = []
    for part in (part for step in steps for part in step.parts):
        if part.spec is None and parts and not parts[-1].tapped:
            parts[-1] = replace(parts[-1], tapped=True)
        else:
            parts.append(part)
    return tuple(parts)


class Chain:
    """The names that a chain's images and arguments have in its program."""

    def __init__(self, parts: tuple[Part, ...]) -> None:
        self.parts = parts
        self.specs = [part.spec for part in parts if part.spec]
        self.name = "_".join(spec.stem for spec in self.specs[:4]) or "copy"
        outline = [(part.spec and part.spec.digest, part.tapped) for part in parts]
        self.identity = f"{self.name}_{digest(repr(outline))[:8]}"  # equal for chains that differ only in arguments
        self.prefixes = [argument_prefix(len(parts), index) for index in range(len(parts))]
        self.inputs = [source_name(tuple(Link(part.spec) for part in parts))]
        self.bound: dict[str, Any] = {}
        for prefix, part in zip(self.prefixes, parts, strict=True):
            self.inputs += [prefix + name for name in part.later_inputs]
            self.bound.update((prefix + name, value) for name, value in part.arguments.items())

    def links(self, arguments: Mapping[str, Any]) -> tuple[Link, ...]:
        own: dict[str, dict[str, Any]] = {prefix: {} for prefix in self.prefixes}
        strays = []
        for name, value in arguments.items():
            prefix = "" if len(self.parts) == 1 else name[: name.find(".") + 1]
            if prefix in own:
                own[prefix][name.removeprefix(prefix)] = value
            else:
                strays.append(name)
        links = []
        for part, given in zip(self.parts, own.values(), strict=True):
            if part.spec:
                check_names(part.spec, given)
            links.append(part.link(given))
        if strays:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"a fused chain takes no `{strays[0]}`; pass it to its step")
        return tuple(links)
