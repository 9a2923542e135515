"""Does the spec mean what its oracle computes, and is the reference independent of opspec?"""

from opspec.artifacts.text import counted
from opspec.cases.compare import Mismatch, mismatch
from opspec.cases.examples import read_example
from opspec.errors import InvalidArgument
from opspec.gate.checks.base import check
from opspec.gate.findings import CannotRun, Domain, Outcome, Phase, Status, gap, not_applicable, passed
from opspec.gate.reference import Answer, ReferenceFailed
from opspec.gate.samples import Sample
from opspec.gate.shrink import describe, shrink
from opspec.gate.subject import Subject

_CASES_ALTERED = 16
CORRECTNESS = (Phase.REVIEW, Phase.PREFLIGHT)


def spec_fault(subject: Subject, sample: Sample, found: Mismatch, replay: str) -> list[str]:
    evidence = describe(*shrink(sample, found, subject.against_reference))
    return [*evidence, "at fault: the spec (the evaluator, which is its meaning, differs from the reference)", replay]


@check("test.gold", Domain.TEST, *CORRECTNESS, fix="correct the semantics; never bend the reference", needs_run=True)
def gold(subject: Subject) -> Outcome:
    """At every dtype, channel count and combination of options, the evaluator gives what the reference gives."""
    subject.reference.start()
    everything = subject.selected(sample for samples in subject.samples.values() for sample in samples.all)
    trusted = [sample for sample in everything if sample.is_in_domain]
    subject.backends_run.add("numpy")
    for sample in trusted:
        try:
            found = sample.against_oracle(sample.evaluated, subject.answer(sample).image)
        except ReferenceFailed as error:
            evidence = describe(sample, Mismatch(None, "an error", "an image"))
            return gap(
                str(error),
                [*evidence, subject.replay(sample)],
                "mend the reference, or bound the params it cannot take",
            )
        if found and found.position is None:
            summary = f"the spec gives {found.got}, and the reference {found.wanted}"
            fix = "correct `output`; or, if that is right, have the reference return that dtype and shape"
            return gap(summary, [f"case {sample.id}", subject.replay(sample)], fix)
        if found:
            return gap("the spec and its reference differ", spec_fault(subject, sample, found, subject.replay(sample)))
    unchecked = {sample.configuration for sample in everything} - {sample.configuration for sample in trusted}
    if not everything or (unchecked and not subject.request.case):
        return gap(
            "the oracle was never consulted",
            sorted(map(str, unchecked))[:5],
            "widen `oracle.domain`, or check `--case`",
        )
    notes = []
    if outside := len(everything) - len(trusted):
        instead = "there the back ends are compared with the evaluator"
        notes.append(f"{outside} cases lie outside `oracle.domain`; {instead}")
    if subject.reference.version:
        notes.append(f"library: {subject.reference.version}")
    how = "within the stated tolerance" if any(sample.configuration.tolerances for sample in trusted) else "bit for bit"
    return passed(f"{counted(len(trusted), 'case')} equal{'s' * (len(trusted) == 1)} the reference {how}", *notes)


@check("test.cited", Domain.TEST, *CORRECTNESS, fix="return what the cited function computes", needs_run=True)
def cited(subject: Subject) -> Outcome:
    """At default options, on every cell, the reference calls the cited function, and a wrong result from that function
    changes its own. An oracle cited in words needs a person."""
    oracle, reference = subject.spec.definition.oracle, subject.reference
    if oracle is None:
        raise CannotRun("the spec cites no oracle", "see `spec.oracle`")
    if not oracle.cites_function:
        return Outcome(
            Status.MANUAL, f"the oracle is cited in words: {oracle.cites}", fix="read the reference against it"
        )
    reference.start()
    defaults = [samples for configuration, samples in subject.samples.items() if configuration.has_default_options]
    doubts: list[str] = []
    answers: list[Answer] = []
    for samples in defaults:
        usable = [sample for sample in samples.all if sample.is_in_domain and _answers(subject, sample)]
        if not usable:
            raise CannotRun(f"the reference gives no result for {samples.configuration}", "see `test.gold`")
        calling = [sample for sample in usable if subject.answer(sample).cited_calls]
        if len(calling) * 2 < len(usable):
            share = f"{len(calling)} of {len(usable)} cases of {samples.configuration}"
            return gap(f"the reference calls {oracle.cites} on {share}")
        tried = calling[:_CASES_ALTERED]
        if sum(_depends_on_cited(subject, sample, "much") for sample in tried) * 2 <= len(tried):
            return gap(f"for {samples.configuration}, the reference's result mostly does not depend on {oracle.cites}")
        if not any(_depends_on_cited(subject, sample, "slightly") for sample in tried):
            doubts.append(f"the reference hides small changes in what {oracle.cites} gives")
        answers += map(subject.answer, calling)
    if all(answer.cited_echoes == answer.cited_calls for answer in answers):
        doubts.append(f"{oracle.cites} only ever gives back its argument, so it defines nothing")
    library = f"library: {reference.version}"
    if doubts:
        return Outcome(Status.MANUAL, doubts[-1], (library,), "read the reference: the oracle should do the work")
    return passed(f"the reference rests on {oracle.cites} at {counted(len(defaults), 'pixel type')}", library)


def _answers(subject: Subject, sample: Sample) -> bool:
    try:
        subject.answer(sample)
    except ReferenceFailed:
        return False
    return True


def _depends_on_cited(subject: Subject, sample: Sample, how: str) -> bool:
    arguments = sample.configuration.reference_arguments(sample.params)
    try:
        altered = subject.reference(sample.images, arguments, altered=how)
    except ReferenceFailed:
        return False  # it only checked its own answer against the library's
    return mismatch(altered.image, subject.answer(sample).image) is not None


@check("test.independent", Domain.TEST, *CORRECTNESS, fix="compute it from the oracle alone", needs_run=True)
def independent(subject: Subject) -> Outcome:
    """The reference does not import opspec, read its files or its kernels, start a process or open a connection."""
    try:
        subject.reference.start()
        for samples in subject.samples.values():
            for sample in samples.batch[:1]:
                _answers(subject, sample)
    except CannotRun:
        if not subject.reference.breaches:
            raise
    if breaches := sorted(set(subject.reference.breaches)):
        return gap(f"the reference {' and '.join(breaches)}")
    return passed("the reference ran in a child process, and never reached for opspec")


@check(
    "test.examples",
    Domain.TEST,
    *CORRECTNESS,
    fix="work the example out again; if it is right, mend the semantics",
    needs_run=True,
)
def examples(subject: Subject) -> Outcome:
    """Each example in the spec gives its `out`."""
    written = subject.spec.definition.examples if subject.configurations else ()
    if not written:
        return not_applicable("the spec has no examples")
    for number, each in enumerate(written, start=1):
        try:
            example = read_example(subject.spec, each)
            sample = Sample(f"example-{number}", example.configuration, example.images, example.params)
            got = subject.call(sample, "numpy")
        except (InvalidArgument, ValueError) as error:
            return gap(f"example {number} cannot be run: {error}")
        if found := mismatch(got, example.out, example.configuration.tolerances):
            return gap(f"example {number} gives another result", describe(sample, found))
    return passed("the example holds" if len(written) == 1 else f"all {len(written)} examples hold")
