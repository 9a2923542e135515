"""Does `domain.finite` excuse the library, or the spec?"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from opspec.cases.compare import mismatch
from opspec.cases.configuration import Configuration
from opspec.dtypes import dtype_named
from opspec.gate.checks.base import check
from opspec.gate.findings import Domain, Outcome, manual, not_applicable, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample, steady_maker
from opspec.gate.subject import Subject

_SIZES = (9, 67), (1, 1), (3, 5)  # a library's vector loop, and its tail


@check(
    "test.finite",
    Domain.TEST,
    fix="give the oracle's result there, and drop `finite`",
    needs_run=True,
    can_be_waived=True,
)
def finite(subject: Subject) -> Outcome:
    """`domain.finite` is for a library whose result for NaN or infinity varies. Where each result depends on its own
    pixel alone and the library always gives the same one, a spec that gives another needs a person."""
    domain = subject.spec.definition.domain
    # With the fewest channels, since several may always fill a library's vectors.
    ordered = sorted(subject.configurations if domain and domain.finite else (), key=lambda each: -each.channels)
    chosen = {(each.dtype, *each.options.values()): each for each in ordered if _maps_floats(each)}.values()
    if not chosen:
        return not_applicable("no domain leaves out a pixel that alone decides a result")
    subject.oracle.start()
    for configuration in chosen:
        for value in (np.nan, np.inf, -np.inf):
            with suppress(OracleFailed):
                if difference := _steady_difference(subject, list(_filled(configuration, value))):
                    return manual(f"`finite` hides a difference: for {value}, {difference}", [f"at {configuration}"])
    return passed("for NaN and infinity, the oracle varies or the spec equals it")


def _maps_floats(configuration: Configuration) -> bool:
    program, dtypes = configuration.program, (configuration.dtype, configuration.output.dtype)
    stage = program.stages[0]
    is_local = len(program.stages) == 1 and program.is_pointwise(stage) and not program.uses_position(stage)
    return is_local and all(dtype_named(each).is_float for each in dtypes)


def _filled(configuration: Configuration, value: float) -> Iterator[Sample]:
    maker, params = steady_maker(configuration, 0, "finite"), None
    for size in _SIZES:
        for sample in maker.at("finite", size, "flat", pinned=params):
            params = sample.params
            first, *others = sample.images
            yield replace(sample, images=[np.full_like(first, value), *map(np.ones_like, others)])


def _steady_difference(subject: Subject, samples: list[Sample]) -> str:
    answers = [subject.oracle.regardless_of_domain(each) for each in samples]
    if not answers or any(mismatch(each, np.broadcast_to(answers[0][:1, :1], each.shape)) for each in answers):
        return ""
    found = samples[0].against_oracle(samples[0].evaluated, answers[0])
    return f"the spec gives {found.got}, and the oracle always {found.wanted}" if found else ""
