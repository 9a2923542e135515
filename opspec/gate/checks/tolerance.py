"""Is each tolerance needed, small, and used only for a library's unsteady last bits?"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from opspec.artifacts.text import counted
from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, dtype_named
from opspec.gate.checks.base import check
from opspec.gate.checks.sizes import FULL_HD, at_real_size
from opspec.gate.faults import judged
from opspec.gate.findings import CannotRun, Domain, Outcome, Status, gap, manual, not_applicable
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample, steady_maker
from opspec.gate.subject import Subject
from opspec.spec.fields import abridged
from opspec.spec.model import Tolerance

_SIZE, _DRAWS = (64, 96), 5
_FEWEST_VALUES = 500
_LARGEST_SHARE = 1 / 32  # of the outputs' size, for an `abs`
_FLOAT_STEP = 2**-8  # of the outputs' size: what counts as one step of a float
_MEAN_STEPS, _BIAS_STEPS = 0.3, 0.15
_STANDARD_ERRORS = 4
_SEARCHED_CONFIGURATIONS = 4


@check(
    "test.tolerance",
    Domain.TEST,
    fix="make the semantics exact, unless the library's own bits vary",
    needs_run=True,
    can_be_waived=True,
)
def tolerance(subject: Subject) -> Outcome:
    """Any tolerance needs a person. It is a gap if it is large beside the outputs, or if the errors under it are coarse
    or lean one way. One that no case needed cannot be waived."""
    declared = subject.spec.definition.tolerances
    if not declared:
        return not_applicable("the operator is bit-exact")
    subject.oracle.start()
    try:
        for configuration in _one_for_each_use(subject):
            if fault := _fault(subject, configuration):
                return fault
    except OracleFailed as error:
        raise CannotRun(str(error), "see `test.gold`") from None
    idle = [_named(each) for place, each in enumerate(declared) if not _is_needed(subject, place, each)]
    if idle:
        summary = f"no case needed the tolerance {idle[0]}"
        return Outcome(Status.MANUAL, summary, tuple(idle[1:]), "remove it", can_be_waived=False)
    reasons = (f"{_named(each)}: {each.reason}" for each in declared)
    return manual(f"it equals its oracle only within {counted(len(declared), 'tolerance')}", reasons)


def _named(tolerance: Tolerance) -> str:
    limit = f"abs {tolerance.abs}" if tolerance.ulp is None else f"ulp {tolerance.ulp}"
    options = (f"{name} {' or '.join(abridged(values))}" for name, values in tolerance.options.items())
    return ", ".join([limit, *tolerance.dtypes, *options])


def _one_for_each_use(subject: Subject) -> list[Configuration]:
    """Every pair of a dtype and an option value under each tolerance, with the most channels."""
    chosen: list[Configuration] = []
    covered: set[object] = set()
    for each in sorted(subject.sampled, key=lambda each: -each.channels):
        uses = {(repr(each.tolerances), each.dtype, option) for option in (None, *each.options.items())}
        if each.tolerances and not uses <= covered:
            chosen.append(each)
            covered |= uses
    return chosen


def _noisy_samples(configuration: Configuration) -> Iterator[Sample]:
    """They do not follow the seed."""
    maker = steady_maker(configuration, 0, "tolerance")
    typical = list(at_real_size(maker, _SIZE, ["unit", "random"]))
    draws = [draw for draw in maker.sampler.several(_SIZE, 4 * _DRAWS) if np.prod(draw.output) >= _FEWEST_VALUES]
    others = (maker.sample("noise", draw, ("unit", "random")[place % 2]) for place, draw in enumerate(draws[:_DRAWS]))
    floats = [slot for slot in configuration.program.params.values() if slot.kind in ("float", "double")]
    # Large weights saturate nearly every value, which leaves no errors to measure.
    small = {slot.name: maker.rng.random(slot.shape) * 1.5 / np.prod(slot.shape) for slot in floats}
    gentle = maker.at("small-params", _SIZE, match=True, pinned=small) if small else []
    return (sample for sample in chain(typical, others, gentle) if sample.is_in_domain)


def _fault(subject: Subject, configuration: Configuration) -> Outcome | None:
    largest = 0.0
    for sample in _noisy_samples(configuration):
        if failure := judged(subject, sample, "numpy"):
            return failure
        wanted = subject.comparisons.answer(sample).image
        largest = max(largest, _size_of(wanted))
        if pattern := _pattern(sample, wanted):
            params = (f"{name} = {value!s:.200}" for name, value in sample.params.items())
            return gap(
                f"the tolerance hides a fault: {pattern}", [f"case {sample.id}", *params], "correct the semantics"
            )
    smallest_limit = 0 if dtype_named(configuration.output.dtype).is_float else 1
    for each in configuration.tolerances:
        if largest and (each.abs or 0) > max(largest * _LARGEST_SHARE, smallest_limit):
            summary = f"the tolerance {_named(each)} is large beside outputs of about {largest:.3g}"
            return gap(summary, [f"at {configuration}"], "make the semantics follow the oracle's arithmetic")
    return None


def _size_of(values: Array) -> float:
    finite = values.astype(np.float64)[np.isfinite(values)]
    return float(np.sqrt(np.mean(np.square(finite)))) if finite.size else 0


def _pattern(sample: Sample, wanted: Array) -> str:
    """A library's unsteadiness is rare or tiny, and has no direction. Saturated values would dilute the errors."""
    dtype, got, right = dtype_named(wanted.dtype.name), sample.evaluated.astype(np.float64), wanted.astype(np.float64)
    counts = np.isfinite(got) & (dtype.lowest < right) & (right < dtype.highest)
    if counts.sum() < _FEWEST_VALUES:
        return ""
    errors = np.subtract(got, right, where=counts, out=np.zeros_like(got))
    step = max(_FLOAT_STEP, 2.0**-7 * (dtype.name == "bfloat16")) * _size_of(wanted) if dtype.is_float else 1
    if mean := _mean_beyond(abs(errors[counts]), _MEAN_STEPS * step):
        return f"values are off by {mean:.2g} on average, among outputs of about {_size_of(wanted):.3g}"
    for where, part in _parts(sample, right):
        if mean := _mean_beyond(errors[counts & part], _BIAS_STEPS * step):
            return f"{where} are too {'high' if mean > 0 else 'low'} by {abs(mean):.2g} on average"
    return ""


def _parts(sample: Sample, wanted: Array) -> Iterator[tuple[str, Array]]:
    """Errors of opposite signs may cancel in the whole."""
    yield "values", np.ones(wanted.shape, bool)
    planes = [("the result", wanted)]
    for name, image in zip(sample.configuration.spec.definition.inputs, sample.images, strict=True):
        for channel in range(image.shape[2]) if image.shape[:2] == wanted.shape[:2] else ():
            planes.append((f"channel {channel} of `{name}`", image[..., [channel]].astype(np.float64)))
    for channel in range(wanted.shape[2]):
        own = np.arange(wanted.shape[2]) == channel
        for name, plane in planes:
            low, high = np.nanquantile(plane, [0.25, 0.75])
            yield f"where {name} is low, values of channel {channel}", own & (plane <= low)
            yield f"where {name} is high, values of channel {channel}", own & (plane >= high)


def _mean_beyond(errors: Array, limit: float) -> float:
    """The mean, if chance cannot explain its passing the limit. Otherwise 0."""
    if errors.size < _FEWEST_VALUES:
        return 0
    mean = float(errors.mean())
    return mean if abs(mean) > limit + _STANDARD_ERRORS * errors.std() / np.sqrt(errors.size) else 0


def _is_needed(subject: Subject, place: int, tolerance: Tolerance) -> bool:
    """Before saying no, it tries cases of its own that do not follow the seed."""
    needed = subject.comparisons.needed
    covered = [each for each in subject.configurations if any(own is tolerance for own in each.tolerances)]
    covered.sort(key=lambda each: each not in subject.tiled_layouts)
    for configuration in covered[:_SEARCHED_CONFIGURATIONS]:
        maker = steady_maker(configuration, 0, "needed")
        size = FULL_HD[0], FULL_HD[1] + 15
        for sample in at_real_size(maker, size, ["random", "light", "two-valued"], other_params=4):
            if place in needed:
                return True
            with suppress(OracleFailed):
                if sample.is_in_domain:
                    subject.comparisons.compare(
                        sample, subject.call(sample, subject.fast_backend), subject.oracle(sample)
                    )
    return place in needed
