"""Comparing one result with the oracle's, and wording what is wrong with it."""

from opspec.cases.compare import Mismatch
from opspec.gate.findings import Outcome, gap
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample
from opspec.gate.shrink import describe, shrink
from opspec.gate.subject import Subject

OUR_BUG = "this is opspec's bug: report it with the spec and the replay command"
COMPILER_FAULT = "at fault: the compiler (the kernel differs from the evaluator)"
_SPEC_FAULT = "at fault: the spec (the evaluator, which is its meaning, differs from the oracle)"
_LARGE_FAULT = "at fault: the spec, unless the kernel is wrong only on images too large to evaluate"
_LARGEST_EVALUATED = 2**18  # values
_ATTEMPTS_ON_A_LARGE_IMAGE = 40


def is_small(sample: Sample) -> bool:
    height, width, channels = sample.output_shape
    return max(height * width * channels, *(image.size for image in sample.images)) <= _LARGEST_EVALUATED


def judged(subject: Subject, sample: Sample, backend: str, replay: str | None = None) -> Outcome | None:
    """A gap, if the back end's result is not the oracle's. Raises OracleFailed."""
    found = _mismatch(subject, sample, backend)
    if not found:
        return None
    if found.position is None:
        return _wrong_form(subject, sample, found, replay or subject.replay())

    def test(backend: str, candidate: Sample) -> Mismatch | None:
        try:
            return _mismatch(subject, candidate, backend) if subject.takes(candidate) else None
        except OracleFailed:
            return None

    if not is_small(sample):
        sample, found = shrink(sample, found, lambda each: test(backend, each), _ATTEMPTS_ON_A_LARGE_IMAGE)
    summary, blame, fix = "the spec and its oracle differ", _LARGE_FAULT, ""
    if is_small(sample) and (own := test("numpy", sample)):
        (sample, found), blame = shrink(sample, own, lambda each: test("numpy", each)), _SPEC_FAULT
    elif is_small(sample):
        summary, blame, fix = f"the {backend} back end is wrong", COMPILER_FAULT, OUR_BUG
    return gap(summary, [*describe(sample, found), blame, replay or subject.replay()], fix)


def oracle_failure(sample: Sample, error: OracleFailed, replay: str) -> Outcome:
    evidence = describe(sample, Mismatch(None, "an error", "an image"))
    return gap(str(error), [*evidence, replay], "mend the oracle, or bound the params that it cannot take")


def _mismatch(subject: Subject, sample: Sample, backend: str) -> Mismatch | None:
    if backend == "numpy":
        return subject.comparisons.of_evaluator(sample)
    return subject.comparisons.compare(sample, subject.call(sample, backend), subject.oracle(sample))


def _wrong_form(subject: Subject, sample: Sample, found: Mismatch, replay: str) -> Outcome:
    remedy = "`oracle.store: true` rounds its result to the output's dtype" if subject.oracle.call else ""
    fix = f"correct `output`; or, if that is right, {remedy or 'have the reference return that dtype and shape'}"
    noun = "oracle" if subject.oracle.call else "reference"
    return gap(f"the spec gives {found.got}, and the {noun} {found.wanted}", [f"case {sample.id}", replay], fix)
