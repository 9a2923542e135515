"""`opspec.save`: a pipeline or a chain as one spec file."""

import json
import os
from collections.abc import Iterator
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from opspec import __version__, forks
from opspec.api.operators import Operator
from opspec.api.steps import Part
from opspec.api.tracing.annotations import header_of, operator_name
from opspec.api.tracing.pipeline import TracedSpec, record_call, traced_spec
from opspec.api.tracing.places import users_line
from opspec.api.tracing.recording import Recorded, Recording, as_data
from opspec.core import native
from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import Code, InvalidArgument
from opspec.files import resolved, write_atomically
from opspec.lang.lower import Link, likely_input_types, sketch
from opspec.spec.fields import ANY, MAX_CHANNELS
from opspec.spec.loader import parse
from opspec.spec.matrix import option_product
from opspec.spec.model import PixelType, Spec
from opspec.spec.project import SPEC_SUFFIXES, catalogue, find_spec, name_key

_LATER_TYPES = [(dtype, channels) for channels in (1, 3) for dtype in IMAGE_DTYPES]
_MANY_CHANNELS = 21


def save(operator: Operator, path: str | PathLike[str]) -> None:
    """Write a pipeline or a fused chain as a spec, named after its file. A chain's later images become inputs."""
    target = Path(path)
    if not isinstance(operator, Operator):
        hint = "; pass its `pipeline`" if hasattr(operator, "pipeline") else ""
        raise InvalidArgument(Code.BAD_STEP, f"`save` takes an operator, not a {type(operator).__name__}{hint}")
    if target.suffix not in SPEC_SUFFIXES:
        raise InvalidArgument(Code.BAD_OPTION, f"{target} must end in .yaml")
    with forks.held_back():
        keys = native.with_default_floats(lambda: _keys(_as_function(operator), resolved(target)))
    text = yaml.safe_dump(
        json.loads(json.dumps(keys)), sort_keys=False, default_flow_style=None, width=120, allow_unicode=True
    )
    parse(text.encode(), str(path))  # so that a file which cannot be read back is never written
    write_atomically(target, text)


def _as_function(operator: Operator) -> TracedSpec:
    """What its steps were given is fixed. The rest of a single step's arguments stay arguments."""
    parts = operator.parts
    if len(parts) == 1 and isinstance(parts[0].spec, TracedSpec) and not parts[0].arguments and not parts[0].tapped:
        return parts[0].spec
    later = [(place, key) for place, part in enumerate(parts) if part.spec for key in part.spec.definition.later_inputs]
    names = [
        key if [each for _, each in later].count(key) == 1 and key != "src" else f"{key}_{place + 1}"
        for place, key in later
    ]
    sections: dict[str, dict[str, Any]] = {"params": {}, "options": {}}
    free = []
    for place, part in enumerate(parts):
        for key, declared in part.spec.definition.arguments.items() if part.spec else ():
            if key not in part.arguments and (len(parts) == 1 or declared.default is None):
                free.append((place, key, key if len(parts) == 1 else f"step{place + 1}_{key}"))
                section = "options" if hasattr(declared, "values") else "params"
                sections[section][free[-1][2]] = declared.model_dump(exclude_defaults=True)

    def chain(source: Any, *images: Any, **arguments: Any) -> Any:
        filled = [Part(part.spec, dict(part.arguments), part.tapped) for part in parts]
        for (place, key), image in zip(later, images, strict=True):
            filled[place].arguments[key] = image
        for place, key, name in free:
            filled[place].arguments[key] = arguments[name]
        return record_call(tuple(filled), (source,), {})

    line = users_line()
    header: dict[str, Any] = header_of(lambda src: None, line) | {"summary": operator.summary} | sections
    header["inputs"] |= {name: {"dtype": ANY, "channels": ANY, "size": ANY} for name in names}
    return traced_spec(chain, header, line)


def _keys(spec: TracedSpec, path: Path) -> dict[str, Any]:
    recordings: dict[int, Recording] = {}
    supported: set[PixelType] = set()
    refusals: list[Exception] = []
    for first in product(IMAGE_DTYPES, [3, 1, 2, 4, 7, _MANY_CHANNELS]):
        if found := list(_recordings(spec, first, refusals)):
            supported.add(first)
            recordings |= {id(each): each for each in found}
    if not supported:
        raise refusals[0]
    dtypes = [dtype for dtype in IMAGE_DTYPES if any(each == dtype for each, _ in supported)]
    looks_at_channels = any((0, 1) in each.looked_at for each in recordings.values())
    support: dict[str, Any] = {"dtypes": dtypes, "channels": ANY}
    if looks_at_channels or len(supported) < len(dtypes) * 6:
        for first in product(dtypes, range(5, MAX_CHANNELS + 1)):
            if found := list(_recordings(spec, first, refusals)):
                supported.add(first)
                recordings |= {id(each): each for each in found}
        counts = sorted({count for _, count in supported} - {_MANY_CHANNELS})
        gaps = [{"dtype": d, "channels": c} for d, c in product(dtypes, counts) if (d, c) not in supported]
        support = {"dtypes": dtypes, "channels": counts, **({"exclude": gaps} if gaps else {})}
    traces = list(recordings.values())
    steps, ending = _merged(traces)
    header = {key: value for key, value in spec.header.items() if value}
    header |= {"name": operator_name(path.stem), "support": support}
    reports = list(dict.fromkeys(name for each in traces for name in each.reports))
    pipeline = as_data(steps, lambda step: _reference(step, path))
    return header | {"since": __version__, "pipeline": pipeline} | ending | ({"reports": reports} if reports else {})


def _recordings(spec: TracedSpec, first: PixelType, refusals: list[Exception]) -> Iterator[Recording]:
    """Those that lower with such a first input. Later inputs are varied only if the function asks what they are."""
    guesses = likely_input_types(spec, *first)
    for options in option_product(spec.definition):
        for later in [*guesses, *((each,) * len(guesses[0]) for each in _LATER_TYPES if guesses[0])]:
            try:
                recording, _ = spec.traced([first, *later], options)
                sketch((Link(spec, tuple(options.items()), input_types=later),), *first)
            except Exception as error:  # the function may refuse a cell in any way
                refusals.append(error)
                continue
            yield recording
            if not any(place for place, _ in recording.looked_at):
                break


def _merged(traces: list[Recording]) -> tuple[list[Recorded], dict[str, Any]]:
    """Traces that differ are the branches of a switch that is decided at compile time."""
    alike: dict[str, list[Recording]] = {}
    for each in traces:
        alike.setdefault(each.spec().digest, []).append(each)
    first = traces[0]
    if len(alike) == 1:
        return first.root.steps, first.ending
    forms = {(tuple(each.ending.get("outputs", ())), each.ending.get("returns")) for each in traces}
    if len(forms) > 1:
        raise InvalidArgument(
            Code.BAD_STEP, "a spec has one set of outputs, and this pipeline's depend on its arguments"
        )
    keys = list(first.ending.get("outputs", ()))
    names = [first.fresh_name("result") for _ in keys]
    guards = [" or ".join(dict.fromkeys(map(_guard, group))) for group in alike.values()]
    index = f"max([-1, {', '.join(f'{place} if {guard} else -1' for place, guard in enumerate(guards))}])"
    choice = Recorded({"switch": index, **({"as": names} if names else {})}, first.line)
    choice.branches = [group[0].root.steps for group in alike.values()]
    outputs = {"outputs": {key: {"of": name} for key, name in zip(keys, names, strict=True)}} if keys else {}
    return [choice], first.ending | outputs


def _guard(recording: Recording) -> str:
    inputs = list(recording.header["inputs"])
    terms = [f"{name} == {value!r}" for name, value in recording.options.items()]
    for place, which in sorted(recording.looked_at):
        terms.append(f"{inputs[place]}.{('dtype', 'channels')[which]} == {recording.types[place][which]!r}")
    return " and ".join(terms) or "True"


def _reference(step: Spec, saved: Path) -> str:
    """Its name if that will find it, and otherwise its path from the saved file."""
    if resolved(step.path) == saved:
        raise InvalidArgument(Code.BAD_STEP, f"{saved} is the spec of one of the steps; save under another name")
    found = find_spec(saved.parent, step.name) or find_spec(catalogue().specs, step.name)
    if found and resolved(found) == resolved(step.path) and name_key(saved.stem) != name_key(step.name):
        return step.name
    return Path(os.path.relpath(step.path, saved.parent)).as_posix()
