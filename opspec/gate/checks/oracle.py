"""Is the oracle a library's work, and independent of opspec?"""

from collections.abc import Iterator
from contextlib import suppress

from opspec.artifacts.text import counted
from opspec.cases.compare import mismatch
from opspec.gate.checks.base import check
from opspec.gate.checks.domain import finite
from opspec.gate.checks.effect import effect
from opspec.gate.checks.gold import CORRECTNESS
from opspec.gate.checks.sizes import beyond_max_size, real_sizes
from opspec.gate.findings import CannotRun, Domain, Outcome, Status, gap, manual, passed
from opspec.gate.oracles.oracle import Oracle
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.oracles.special_cases import special_cases
from opspec.gate.samples import Sample
from opspec.gate.subject import Subject
from opspec.spec.approval import domain_limits, standing_waivers
from opspec.spec.oracle_call import thresholds
from opspec.spec.project import catalogue

_CASES_ALTERED = 16
_KINDS_SHOWN = 4
_LET_THE_LIBRARY = "have one call of a library do all the work, best as `oracle.call`"


@check("test.cited", Domain.TEST, *CORRECTNESS, fix=_LET_THE_LIBRARY, needs_run=True, can_be_waived=True)
def cited(subject: Subject) -> Outcome:
    """The oracle is direct: in every case, one call of a library got the inputs, and its result is the answer. Any
    other needs a person. A reference that mostly does without the function that it cites is a gap."""
    declared, oracle = subject.spec.definition.oracle, subject.oracle
    if declared is None and not oracle.steps:
        raise CannotRun("the spec cites no oracle", "see `spec.oracle`")
    if declared and declared.cites and not declared.cites_function and not declared.call:
        return manual(f"the oracle is cited in words: {declared.cites}")
    oracle.start()
    usable = {each: [one for one in drawn.all if _answers(subject, one)] for each, drawn in subject.samples.items()}
    if oracle.steps:
        return _of_steps(subject)
    if not oracle.record.cases:
        raise CannotRun("the oracle gives no result", "see `test.gold`")
    library = f"library: {oracle.libraries}"
    doubts = list(_doubts(oracle))
    if not doubts:
        summary = (
            f"the oracle is direct: {_functions(oracle)} gave the answer in {counted(oracle.record.cases, 'case')}"
        )
        return Outcome(Status.PASS, summary, (library,), basis=f"the direct oracle {_functions(oracle)}")
    for configuration, samples in usable.items():
        if not oracle.call and configuration.has_default_options and (fault := _neglect(subject, samples)):
            return gap(f"for {configuration}, {fault}", fix="return what the cited function computes")
    cases = [f"{kind}, first in case {case}" for kind, case in oracle.record.own_work.items()]
    return manual(f"the oracle is not direct: {doubts[0]}", [*cases[:_KINDS_SHOWN], library])


def _answers(subject: Subject, sample: Sample) -> bool:
    with suppress(OracleFailed):
        return sample.is_in_domain and bool(subject.comparisons.answer(sample))
    return False


def _functions(oracle: Oracle) -> str:
    return " or ".join(oracle.record.functions)


def _doubts(oracle: Oracle) -> Iterator[str]:
    record, inputs = oracle.record, list(oracle.spec.definition.inputs)
    yield from record.own_work
    if oracle.call:
        yield from (f"`{each}` sets some cases apart" for each in thresholds(oracle.spec.definition))
    elif not record.own_work:
        own = [oracle.spec.reference_path, *(oracle.project.root / name for name in sorted(oracle.other_files))]
        for path in (each for each in own if each.suffix == ".py"):
            yield from (f"{each} sets some cases apart" for each in special_cases(path, oracle.spec.definition.options))
    if record.only_echoes:
        yield f"{_functions(oracle)} only ever gives back its argument, so it defines nothing"
    yield from (f"`{name}` never reaches a library" for place, name in enumerate(inputs) if place not in record.inputs)


def _neglect(subject: Subject, samples: list[Sample]) -> str:
    """How a reference does without its cited function, if it does."""
    name = _functions(subject.oracle)
    calling = [sample for sample in samples if subject.comparisons.answer(sample).trace.calls]
    if len(calling) * 2 < len(samples):
        return f"the reference calls {name} on {len(calling)} of {len(samples)} cases"
    tried = calling[:_CASES_ALTERED]
    if tried and sum(_depends_on_cited(subject, sample) for sample in tried) * 2 <= len(tried):
        return f"the reference's result mostly does not depend on {name}"
    return ""


def _depends_on_cited(subject: Subject, sample: Sample) -> bool:
    try:
        altered = subject.oracle.altered(sample)
    except OracleFailed:
        return False  # it only checked its own answer against the library's
    return mismatch(altered, subject.comparisons.answer(sample).image) is not None


def _of_steps(subject: Subject) -> Outcome:
    """A step's own waivers hold for the pipelines that use it."""
    oracle, doubts, waived = subject.oracle, [], []
    for step, check_id, doubt in [*_doubts_of_steps(oracle), *_findings_of_own_steps(subject)]:
        if reason := standing_waivers(step.spec, step.project).get(check_id):
            waived.append(f"{step.spec.name}'s waiver of {check_id} ({reason})")
        else:
            doubts.append(f"the step {step.spec.name}: {doubt}")
    if doubts:
        return manual(doubts[0], doubts[1:], "settle that for the step, or give the pipeline an oracle of its own")
    names = ", ".join(step.spec.name for step in oracle.steps)
    basis = " and ".join([f"the {'' if waived else 'direct '}oracles of {names} in order", *dict.fromkeys(waived)])
    return Outcome(Status.PASS, f"the oracle is that of each step in order: {names}", tuple(waived), basis=basis)


def _doubts_of_steps(oracle: Oracle) -> Iterator[tuple[Oracle, str, str]]:
    for step in dict.fromkeys(oracle.steps):
        if step.steps:
            yield from _doubts_of_steps(step)
        elif step.record.own_work or not step.record.cases:
            yield step, "test.cited", next(iter(step.record.own_work), "its oracle was never asked")
        if step.was_tolerant:
            yield step, "test.tolerance", "it has a tolerance"
        if limits := domain_limits(step.spec.definition.domain):
            yield step, "spec.oracle", f"its oracle is trusted only {limits}"


def _findings_of_own_steps(subject: Subject) -> Iterator[tuple[Oracle, str, str]]:
    """A pipeline uses a step at few arguments, too few to show that its oracle means anything."""
    for step in dict.fromkeys(subject.oracle.steps):
        if step.project != subject.project or step.project == catalogue():
            continue
        alone = Subject(step.project, step.spec.path, subject.request)
        try:
            outcomes = {each.id: each.function(alone) for each in (finite, effect, cited)}
            if hidden := beyond_max_size(alone):
                outcomes[real_sizes.id] = hidden
        finally:
            alone.close()
        for check_id, outcome in outcomes.items():
            if outcome.status in (Status.GAP, Status.MANUAL):
                yield step, check_id if outcome.status is Status.MANUAL else "", outcome.summary


@check("test.independent", Domain.TEST, *CORRECTNESS, fix="compute it from the oracle alone", needs_run=True)
def independent(subject: Subject) -> Outcome:
    """The oracle does not import opspec, read its files or its kernels, start a process or open a connection."""
    processes = list(subject.oracle.processes)
    try:
        subject.oracle.start()
        for samples in subject.samples.values():
            for sample in samples.batch[:1]:
                _answers(subject, sample)
    except CannotRun:
        if not any(process.breaches for process in processes):
            raise
    for process in processes:
        if process.breaches:
            return gap(f"{process.noun} {' and '.join(sorted(set(process.breaches)))}")
    return passed("the oracle ran in a child process, and never reached for opspec")
