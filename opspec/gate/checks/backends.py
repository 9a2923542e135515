"""Do the compiled kernels compute what the spec means, in any memory, and nothing else?"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from opspec.api import gpu
from opspec.artifacts.text import counted
from opspec.cases.compare import Mismatch
from opspec.errors import BackendUnavailable, InvalidArgument
from opspec.gate.checks.base import check
from opspec.gate.checks.gold import CORRECTNESS
from opspec.gate.faults import COMPILER_FAULT, OUR_BUG
from opspec.gate.findings import CannotRun, Domain, Outcome, Status, gap, not_applicable, passed
from opspec.gate.runner import Run
from opspec.gate.samples import Sample
from opspec.gate.shrink import describe, shrink
from opspec.gate.subject import Subject
from opspec.gate.trials import Form, Trial
from opspec.spec.matrix import Cell, cells


def _agreement(subject: Subject, what: str, selects: Callable[[Trial], bool]) -> Outcome:
    if subject.executed.errors:
        return gap("a back end failed", subject.executed.errors)
    chosen = [each for each in subject.executed.observed if selects(each[0])]
    if not chosen:
        return not_applicable(f"there are no {what}")
    for trial, backend, observed in chosen:
        if observed.wrong:
            evidence = describe(*_shrunk(trial, backend, *observed.wrong))
            replay = subject.replay(observed.wrong[0])
            return gap(f"the {backend} back end is wrong ({trial})", [*evidence, COMPILER_FAULT, replay])
    return passed(f"{len(chosen)} {what} equal the evaluator on {', '.join(subject.backends)}")


def _shrunk(trial: Trial, backend: str, sample: Sample, found: Mismatch) -> tuple[Sample, Mismatch]:
    def test(candidate: Sample) -> Mismatch | None:
        try:
            wrong = Run(replace(trial, samples=(candidate,)), backend).observe().wrong
        except InvalidArgument:
            return None
        return wrong[1] if wrong else None

    return shrink(sample, found, test)


@check("test.kernels", Domain.TEST, *CORRECTNESS, fix=OUR_BUG, needs_run=True)
def kernels(subject: Subject) -> Outcome:
    """Interleaved calls, allocating and `_into`, equal the evaluator: around each tile edge, down to 1x1, and on
    pitched, offset and strided views."""
    return _agreement(subject, "interleaved calls", lambda trial: trial.form is Form.PLAIN and not trial.changes_layout)


@check("test.layouts", Domain.TEST, *CORRECTNESS, fix=OUR_BUG, needs_run=True)
def layouts(subject: Subject) -> Outcome:
    """Planar calls, and those with an `out_layout`, give the same pixels as interleaved ones."""
    return _agreement(subject, "planar calls", lambda trial: trial.form is Form.PLAIN and trial.changes_layout)


@check("test.batches", Domain.TEST, *CORRECTNESS, fix=OUR_BUG, needs_run=True)
def batches(subject: Subject) -> Outcome:
    """Variable-shape batches and per-sample params, on the host and in device memory, equal one-by-one calls."""
    return _agreement(subject, "lists and per-sample calls", lambda trial: trial.form is not Form.PLAIN)


@check("test.memory", Domain.TEST, *CORRECTNESS, fix=OUR_BUG, needs_run=True)
def memory(subject: Subject) -> Outcome:
    """Poisoned outputs are written whole, guard bands and inputs are untouched, and a rerun gives the same bits."""
    observations = subject.executed.observed
    if not observations:
        raise CannotRun("no kernel ran", "see `test.kernels`")
    for trial, backend, observed in observations:
        if observed.memory_faults:
            evidence = [
                f"case {trial.samples[0].id}",
                str(trial),
                "at fault: the compiler",
                subject.replay(trial.samples[0]),
            ]
            return gap(f"on the {backend} back end, {observed.memory_faults[0]}", evidence)
    return passed(f"{len(observations)} calls, each made twice, wrote their outputs and nothing else")


@check("test.coverage", Domain.TEST, *CORRECTNESS, fix="mend the gaps above, so that every case runs", needs_run=True)
def coverage(subject: Subject) -> Outcome:
    """Every planned call ran: each cell at default options, and the options and dtypes in all pairs. Under
    `--few-kernels` this is reported as not run."""
    planned, ran = sum(len(subject.trials_on(each)) for each in subject.backends), subject.executed.observed
    if subject.request.few_kernels and len(ran) == planned:
        built = len({trial.configuration for trial, _, _ in ran})
        return Outcome(Status.NOT_RUN, f"`--few-kernels` built {built} of {len(subject.compiled)} combinations")
    covered = {
        (Cell(*trial.configuration.pixel_type, trial.layout), backend)
        for trial, backend, _ in ran
        if trial.configuration.has_default_options
    }
    declared = cells(subject.spec.definition.support)
    missing = [
        f"{cell} on {backend}" for backend in subject.backends for cell in declared if (cell, backend) not in covered
    ]
    configurations = {trial.configuration for trial, _, _ in ran}
    missing += [str(each) for each in subject.compiled if each not in configurations]
    if missing or len(ran) != planned:
        return gap(f"{len(ran)} of {planned} planned calls ran", [f"never ran: {each}" for each in missing[:10]])
    compiled = (
        f"compiled {len(subject.compiled)} of {counted(len(subject.configurations), 'combination')}; "
        "the evaluator took all"
    )
    return passed(f"{len(ran)} of {planned} planned calls ran, over {counted(len(declared), 'cell')}", compiled)


@check(
    "test.gpu", Domain.TEST, *CORRECTNESS, fix="run it with `--backend cuda` on a machine with a GPU", needs_run=True
)
def on_gpu(subject: Subject) -> Outcome:
    """The kernels ran on a real GPU. Without one this is reported as not run; under `--backend cuda` that is a gap."""
    if "cuda" not in subject.backends:
        return Outcome(Status.NOT_RUN, "the GPU kernel was not run on a GPU", tuple(_broken_install()))
    ran = sum(backend == "cuda" for _, backend, _ in subject.executed.observed)
    return passed(f"{ran} calls ran on a GPU") if ran else gap("nothing ran on the GPU", subject.executed.errors)


def _broken_install() -> Iterator[str]:
    try:
        gpu.cupy()
    except BackendUnavailable as error:
        yield str(error)
