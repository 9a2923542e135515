"""Does each option and param change anything? If neither side hears of it, they agree and prove nothing."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from opspec.cases.configuration import Configuration
from opspec.cases.long_runs import long_runs
from opspec.gate.checks.base import check
from opspec.gate.findings import Domain, Outcome, Status, manual, not_applicable, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import BATCH_SIZE, Sample, steady_maker
from opspec.gate.subject import Subject
from opspec.spec.fields import OptionValue

_CONFIGURATIONS, _DRAWS, _CONSTANTS = 24, 6, 12
_MOST_CHANNELS = 4
_FAR = 100_003
_VALUES_OF_A_RUN = 4


@dataclass(frozen=True)
class _Idle:
    """`is_heard` says that the library is told of it, so that it is the library's own word that nothing changes."""

    what: str
    dtype: str
    is_heard: bool


@check(
    "test.effect",
    Domain.TEST,
    fix="have the oracle and the semantics use it, or remove it",
    needs_run=True,
    can_be_waived=True,
)
def effect(subject: Subject) -> Outcome:
    """At each dtype, each param and each value of an option changes some result. One that changes nothing needs a
    person, unless the library is given it all the same. So does a param that is cut off before the library gets it."""
    definition = subject.spec.definition
    if not definition.arguments:
        return not_applicable("there are no options or params")
    subject.oracle.start()
    idle: list[_Idle] = []
    for dtype in definition.support.dtypes:
        own = [each for each in subject.sampled if each.dtype == dtype]
        if not own:
            continue
        for name in definition.params:
            idle += _idle_param(subject, own, name) or _cut_off(subject, own[0], name)
        for name in definition.options:
            idle += _idle_values(subject, own, name)
    dtypes: dict[tuple[bool, str], list[str]] = {}
    for each in idle:
        dtypes.setdefault((each.is_heard, each.what), []).append(each.dtype)
    lines = [f"{what} for {', '.join(names)}" for (_, what), names in sorted(dtypes.items())]
    if not all(each.is_heard for each in idle):
        return manual(f"{lines[0]}, and no library is told of it", lines[1:])
    if idle:
        return Outcome(Status.RECOMMENDATION, f"{lines[0]}, by the library's own account", tuple(lines[1:]))
    return passed("every param and every value of each option changes a result")


def _samples(configuration: Configuration) -> Iterator[Sample]:
    maker = steady_maker(configuration, 0, "effect")
    yield from (maker.sample("effect", draw, "random") for draw in maker.sampler.several(BATCH_SIZE, _DRAWS))
    for kind in ("constants", "extreme", "ties"):
        yield from maker.at("effect", BATCH_SIZE, kind, match=True)
    if usual := maker.sampler.valid(BATCH_SIZE, typical=True):  # `requires` may free a param only at the defaults
        yield maker.sample("effect", usual, "random")


def _spread(configurations: list[Configuration]) -> list[Configuration]:
    """Those with the most channels, since an argument may mean nothing for one. The costly ones are tried last."""
    ordered = sorted(configurations, key=lambda each: -each.channels)[:_CONFIGURATIONS]
    return sorted(ordered, key=lambda each: each.channels > _MOST_CHANNELS)


def _seen(subject: Subject, sample: Sample) -> tuple[object, int] | None:
    """The oracle's result and what its library was told, as digests. The other checks hold the spec to that result."""
    try:
        answer = subject.oracle(sample) if subject.takes(sample) else None
    except OracleFailed:
        return None
    if answer is None:
        return None
    return (answer.image.dtype.name, answer.image.shape, zlib.crc32(answer.image.tobytes())), answer.trace.heard


def _idle_param(subject: Subject, configurations: list[Configuration], name: str) -> list[_Idle]:
    is_heard = was_varied = False
    for configuration in _spread(configurations):
        samples = list(_samples(configuration))
        drawn = [each.params[name] for each in samples]
        drawn += [not each for each in drawn if isinstance(each, bool)]
        values = {repr(each): each for each in drawn}.values()
        for sample in samples:
            varied = (replace(sample, params=sample.params | {name: value}) for value in values)
            different = (each for each in varied if each.params != sample.params)
            usual = _seen(subject, sample)
            for other in filter(None, (_seen(subject, each) for each in different if usual)):
                if usual and other[0] != usual[0]:
                    return []
                is_heard, was_varied = is_heard or other != usual, True
    return [_Idle(f"`{name}` changes nothing", configurations[0].dtype, is_heard)] * was_varied


def _cut_off(subject: Subject, configuration: Configuration, name: str) -> list[_Idle]:
    """Whether the library hears of it, and yet is told the same for values far apart towards either bound."""
    program, output = configuration.program, configuration.output
    slot, usual = program.params[name], next(_samples(configuration), None)
    sets_size = name in program.arguments_of([output.height, output.width])
    if slot.kind not in ("int", "float", "double") or sets_size or usual is None or subject.oracle.steps:
        return []
    low, high = max(slot.bounds.low, -_FAR), min(slot.bounds.high, _FAR)
    ends = [
        [round(bound - (bound - other) * share) for share in (0.02, 0.07, 0.13)]
        for bound, other in ((low, high), (high, low))
    ]
    if not subject.oracle.call:  # whose arithmetic is out of sight; the semantics would have to mirror a dead zone
        edges = [int(each) for each in (low, 0, *configuration.constants[:_CONSTANTS]) if low <= each <= high]
        ends += [[edge + step, edge + 2 * step] for edge in edges for step in (-1, 1) if low <= edge + 2 * step <= high]
    ends = [values for values in ends if len(set(values)) == len(values)]
    varied = [[replace(usual, params=usual.params | {name: each}) for each in values] for values in ends]
    # Outside the domain a reference stands in, and no library is meant to be told.
    seen = [{_seen(subject, each) if each.is_trusted else None for each in samples} for samples in varied]
    is_heard = len({each[1] for each in (_seen(subject, usual), *chain(*seen)) if each}) > 1
    for values, found in zip(ends, seen, strict=True):
        if is_heard and len(found) == 1 and None not in found:
            return [_Idle(f"`{name}` changes nothing from {min(values)} to {max(values)}", configuration.dtype, False)]
    return []


def _idle_values(subject: Subject, configurations: list[Configuration], name: str) -> Iterator[_Idle]:
    families: dict[str, dict[OptionValue, Configuration]] = {}  # that differ in this option alone
    for each in sorted(configurations, key=lambda each: -each.channels):
        families.setdefault(repr((each.channels, each.result, each.options | {name: None})), {})[each.options[name]] = (
            each
        )
    if long_runs(subject.spec.definition):  # most families then lack values, which would pass for a difference
        most = max(map(len, families.values()), default=0)
        families = {key: family for key, family in families.items() if len(family) == most}
    seen: dict[OptionValue, list[tuple[object, int] | None]] = {each.options[name]: [] for each in configurations}
    alike = [list(seen)] * (len(seen) > 1)
    for family in chain(islice(families.values(), _CONFIGURATIONS), _further_along_runs(configurations, name)):
        for sample in _samples(next(iter(family.values()))) if alike else ():
            for value in (value for group in alike for value in group):
                varied = _with_options(sample, family.get(value))
                seen[value].append(_seen(subject, varied) if varied else ((value,), 0))
            results = {value: [each and each[0] for each in seen[value]] for group in alike for value in group}
            alike = _equal_groups(results)
    for group in alike:
        unheard = _equal_groups({value: seen[value] for value in group})
        values = " or ".join(map(str, unheard[0] if unheard else group))
        yield _Idle(f"`{name}` changes nothing, be it {values},", configurations[0].dtype, not unheard)


def _further_along_runs(configurations: list[Configuration], name: str) -> Iterator[dict[OptionValue, Configuration]]:
    """Two values may be alike at a long run's default alone, as an ellipse and a cross are in a 3x3 window."""
    first = configurations[0]
    values = {each.options[name]: None for each in configurations}
    for run, sampled in long_runs(first.spec.definition).items():
        for place in sampled[1:_VALUES_OF_A_RUN] if run != name else ():
            family = {value: replace(first, options=first.options | {run: place, name: value}) for value in values}
            if not any(each.is_refused for each in family.values()):
                yield family


def _with_options(sample: Sample, configuration: Configuration | None) -> Sample | None:
    """None if those options take other kinds of input or param."""
    if configuration is None:
        return None
    is_alike = _signature(configuration) == _signature(sample.configuration)
    return replace(sample, configuration=configuration) if is_alike else None


def _signature(configuration: Configuration) -> list[object]:
    pixel_types = [(each.dtype, each.channels) for each in configuration.inputs]
    return [*pixel_types, *(slot.shape for slot in configuration.program.params.values())]


def _equal_groups(observed: dict[OptionValue, list[Any]]) -> list[list[OptionValue]]:
    groups: dict[str, list[OptionValue]] = {}
    for value, digests in observed.items():
        groups.setdefault(repr(digests), []).append(value)
    return [group for group in groups.values() if len(group) > 1]
