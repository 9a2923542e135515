"""Does `domain.finite` excuse the library, or the spec?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from opspec.cases.compare import mismatch
from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, dtype_named
from opspec.gate.checks.base import check
from opspec.gate.findings import Domain, Outcome, manual, not_applicable, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample, steady_maker
from opspec.gate.subject import Subject

Params = dict[str, Any]

_SIZES = (9, 67), (1, 1), (3, 5), (128, 131)  # a library's vector loop, its tail, and room inside a wide window


@check(
    "test.finite",
    Domain.TEST,
    fix="give the oracle's result there, and drop `finite`",
    needs_run=True,
    can_be_waived=True,
)
def finite(subject: Subject) -> Outcome:
    """`domain.finite` is for a library whose result for NaN or infinity varies. Where it always gives the same one for
    an input or a channel that is full of them, a spec that gives another needs a person. So does one that gives NaN
    where the library never does."""
    domain = subject.spec.definition.domain
    # With the fewest channels, since several may always fill a library's vectors.
    ordered = sorted(subject.sampled if domain and domain.finite else (), key=lambda each: -each.channels)
    chosen = {(each.dtype, *each.options.values()): each for each in ordered if _float_inputs(each)}.values()
    if not chosen:
        return not_applicable("no domain leaves out NaN and infinity")
    subject.oracle.start()
    for configuration in chosen:
        trials = product((np.nan, np.inf, -np.inf), _places(configuration), _zeros(configuration))
        for value, (place, channels), pinned in trials:
            with suppress(OracleFailed):
                samples = list(_filled(configuration, place, channels, value, pinned))
                if difference := _steady_difference(subject, samples):
                    return manual(f"`finite` hides a difference: for {value}, {difference}", [f"at {configuration}"])
    return passed("for NaN and infinity, the oracle varies or the spec equals it")


def _float_inputs(configuration: Configuration) -> list[int]:
    return [place for place, each in enumerate(configuration.inputs) if dtype_named(each.dtype).is_float]


def _places(configuration: Configuration) -> Iterator[tuple[int, slice]]:
    for place in _float_inputs(configuration):
        yield place, slice(None)
        if (count := configuration.inputs[place].channels) > 1:
            yield from ((place, slice(channel, channel + 1)) for channel in range(count))


def _zeros(configuration: Configuration) -> list[Params]:
    """Any params, and then each at 0, where a shortcut is most tempting."""
    slots = configuration.program.params.values() if configuration.has_default_options else ()
    return [{}, *({slot.name: 0} for slot in slots if slot.kind != "int" and slot.bounds[0] <= 0 <= slot.bounds[1])]


def _filled(
    configuration: Configuration, place: int, channels: slice, value: float, params: Params
) -> Iterator[Sample]:
    maker = steady_maker(configuration, 0, "finite")
    for size in _SIZES:
        for sample in maker.at("finite", size, "flat", pinned=params):
            params = sample.params
            images = [np.ones_like(each) for each in sample.images]
            images[place][..., channels] = value
            yield replace(sample, images=images)


def _steady_difference(subject: Subject, samples: list[Sample]) -> str:
    answers = [subject.oracle.regardless_of_domain(each) for each in samples]
    if answers and _has_nan(samples[0].evaluated) and not any(map(_has_nan, answers)):
        return "the spec gives NaN, and the oracle never does"
    if not answers or any(mismatch(each, np.broadcast_to(answers[0][:1, :1], each.shape)) for each in answers):
        return ""
    found = samples[0].against_oracle(samples[0].evaluated, answers[0])
    return f"the spec gives {found.got}, and the oracle always {found.wanted}" if found else ""


def _has_nan(image: Array) -> bool:
    return bool(np.isnan(image.astype(np.float32)).any())
