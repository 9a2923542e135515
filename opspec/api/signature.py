"""The names of a chain's images and arguments. The core binds a call by these tables, and asks why if it fails."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opspec.api.steps import check_names
from opspec.api.values import choose_option
from opspec.errors import Code, InvalidArgument
from opspec.lang.lower import Link, argument_prefix, source_name
from opspec.spec.model import Option, PixelType, Spec

Outline = tuple[tuple[Spec | None, bool], ...]
"""A chain without its arguments: each step's spec, and whether it is tapped."""

CALL_KEYWORDS = ("layout", "out_layout", "backend")


class _Param(NamedTuple):
    name: str
    kind: str
    is_required: bool


class _Option(NamedTuple):
    places: dict[object, int]  # by each way that a value has been spelt
    default: int  # -1 if it has none
    name: str
    step: int
    declared: Option


class Signature:
    """A slot is a place among the inputs, the params, the options and `CALL_KEYWORDS`, in that order."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.specs = [spec for spec, _ in outline if spec]
        self.name = "_".join(spec.stem for spec in self.specs[:4]) or "copy"
        self.prefixes = [argument_prefix(len(outline), step) for step in range(len(outline))]
        inputs = [source_name(tuple(Link(spec) for spec, _ in outline))]
        params: list[_Param] = []
        options: list[_Option] = []
        for step, (prefix, (spec, _)) in enumerate(zip(self.prefixes, outline, strict=True)):
            if spec:
                definition = spec.definition
                inputs += [prefix + name for name in definition.later_inputs]
                params += [_Param(prefix + name, p.type, p.default is None) for name, p in definition.params.items()]
                options += [_option(name, step, option) for name, option in definition.options.items()]
        self.inputs, self.params, self.options = tuple(inputs), tuple(params), tuple(options)
        names = [*inputs, *(each.name for each in params), *(self.prefixes[each.step] + each.name for each in options)]
        self.option_names = tuple(names[len(inputs) + len(params) :])
        self.slots = {name: slot for slot, name in enumerate([*names, *CALL_KEYWORDS])}
        self._open_inputs = [
            (step, name) for step, (spec, _) in enumerate(outline) if spec for name in spec.definition.open_inputs
        ]
        self.open_inputs = tuple(self.slots[self.prefixes[step] + name] for step, name in self._open_inputs)
        self.slots_of_steps = tuple(
            {name: self.slots[prefix + name] for name in spec.keywords} if spec else {}
            for prefix, (spec, _) in zip(self.prefixes, outline, strict=True)
        )

    def named(self, bound: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """The steps' arguments under the names that they have in a call."""
        steps = zip(self.prefixes, bound, strict=True)
        return {prefix + name: value for prefix, arguments in steps for name, value in arguments.items()}

    def check_images(self, count: int, arguments: Mapping[str, Any]) -> None:
        positional = [name for name in self.inputs if name not in arguments]
        if count == len(positional):
            return
        if count == len(self.inputs):
            twice = next(name for name in self.inputs if name in arguments)
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"`{twice}` is given twice")
        code = Code.MISSING_ARGUMENT if count < len(positional) else Code.UNKNOWN_ARGUMENT
        wanted = f"{len(positional)} image{'s' * (len(positional) != 1)} ({', '.join(positional)})"
        raise InvalidArgument(code, f"{self.name} takes {wanted}, not {count}; the rest go by keyword")

    def check_names(self, arguments: Mapping[str, Any]) -> None:
        steps = {prefix: spec for prefix, (spec, _) in zip(self.prefixes, self.outline, strict=True) if spec}
        own: dict[str, list[str]] = {prefix: [] for prefix in steps}
        strays = []
        for name in (name for name in arguments if name not in CALL_KEYWORDS):
            prefix = "" if len(self.outline) == 1 else name[: name.find(".") + 1]
            if prefix in own:
                own[prefix].append(name.removeprefix(prefix))
            else:
                strays.append(name)
        for prefix, spec in steps.items():
            check_names(spec, own[prefix])
            _check_given(spec, own[prefix])
        if strays:
            raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"a fused chain takes no `{strays[0]}`; pass it to its step")

    def option_place(self, number: int, value: object) -> int:
        option = self.options[number]
        place = option.places[choose_option(option.name, option.declared, value)]
        if isinstance(value, type | np.dtype) or type(value).__name__ == "dtype":  # of which there are few
            option.places[value] = place
        return place

    def option_places(self, arguments: Mapping[str, Any]) -> list[int]:
        places = []
        for number, option in enumerate(self.options):
            name = self.prefixes[option.step] + option.name
            places.append(self.option_place(number, arguments[name]) if name in arguments else option.default)
        return places

    def links(self, places: Sequence[int], input_types: Sequence[PixelType]) -> tuple[Link, ...]:
        """The chain with each option at the value in that place, and with its open inputs of those types."""
        links = []
        for step, (spec, tapped) in enumerate(self.outline):
            own = ((each, place) for each, place in zip(self.options, places, strict=True) if each.step == step)
            options = tuple((option.name, option.declared.values[place]) for option, place in own)
            types = tuple(each for (at, _), each in zip(self._open_inputs, input_types, strict=True) if at == step)
            links.append(Link(spec, options, tapped, types))
        return tuple(links)


def _option(name: str, step: int, option: Option) -> _Option:
    places: dict[object, int] = {value: option.values.index(value) for value in option.values}
    return _Option(places, -1 if option.default is None else places[option.default], name, step, option)


def _check_given(spec: Spec, given: list[str]) -> None:
    for name, declared in spec.definition.arguments.items():
        if declared.default is None and name not in given:
            raise InvalidArgument(Code.MISSING_ARGUMENT, f"{spec.name} needs `{name}`")
