"""An option with a long run of numbers is sampled: every value is tried, but only a few in every company."""

import random
from collections.abc import Iterator
from itertools import combinations

from opspec.cases.configuration import Configuration, configurations
from opspec.errors import SpecError
from opspec.spec.fields import OptionValue
from opspec.spec.matrix import default_options, pixel_types
from opspec.spec.model import Definition, Option, Spec

_FIRST_FEW = 2
_MOST_TRIED_IN_FULL = 16
_SAMPLED_PLACES = (0, 1, 2, 3, 6, 14, -1)  # in rising order: small values differ the most, and cost the least


def sampled_values(option: Option) -> list[OptionValue]:
    """All of its values, unless they are a long run of numbers."""
    numbers = [value for value in option.values if not isinstance(value, str)]
    if len(numbers) <= _MOST_TRIED_IN_FULL:
        return list(option.values)
    sampled = {sorted(numbers)[place] for place in _SAMPLED_PLACES} | {option.values[0], option.default}
    return [value for value in option.values if value in sampled or isinstance(value, str)]


def long_runs(definition: Definition) -> dict[str, list[OptionValue]]:
    """The sampled values of each option that has more."""
    sampled = {name: sampled_values(option) for name, option in definition.options.items()}
    return {name: values for name, values in sampled.items() if len(values) < len(definition.options[name].values)}


def is_sampled(configuration: Configuration, runs: dict[str, list[OptionValue]]) -> bool:
    return all(configuration.options[name] in values for name, values in runs.items())


def configurations_to_try(spec: Spec) -> Iterator[Configuration]:
    """All at the runs' defaults; the sampled values with each dtype, channel count and option value; the rest once."""
    for number, configuration in enumerate(_programs_to_try(spec)):
        for each in (configuration, *(configuration.with_other_inputs() if number < _FIRST_FEW else ())):
            yield from each.for_each_output()


def _programs_to_try(spec: Spec) -> Iterator[Configuration]:
    runs, everything = long_runs(spec.definition), configurations(spec)
    if not runs:
        yield from everything
        return
    defaults, most_channels = default_options(spec.definition), dict(sorted(pixel_types(spec.definition.support)))
    candidates, covered = {}, set[object]()
    for each in everything:
        changed = {name for name, value in each.options.items() if value != defaults[name]}
        differs_in_one_run = len(changed) == 1 and each.channels == most_channels[each.dtype] and is_sampled(each, runs)
        if changed.isdisjoint(runs) or differs_in_one_run:
            yield each
            covered |= _traits(each, runs) if _is_usable(each) else set()
        else:
            candidates[each] = _traits(each, runs)
    order = random.Random(0).sample(list(candidates), len(candidates))
    while order := [each for each in order if not candidates[each] <= covered]:
        best = max(order, key=lambda each: len(candidates[each] - covered))
        order.remove(best)
        yield best
        covered |= candidates[best] if _is_usable(best) else set()


def _is_usable(configuration: Configuration) -> bool:
    try:
        return not configuration.is_refused
    except SpecError:
        return True  # trying others would only repeat the mistake


def _traits(configuration: Configuration, runs: dict[str, list[OptionValue]]) -> set[object]:
    if not is_sampled(configuration, runs):
        return {
            (name, configuration.options[name])
            for name, values in runs.items()
            if configuration.options[name] not in values
        }
    values = [("<dtype>", configuration.dtype), ("<channels>", configuration.channels), *configuration.options.items()]
    return {*values, *combinations(values, 2)}
