"""Running the checks of a phase, and reaching a verdict."""

import gc
import multiprocessing
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from opspec.environment import usable_cores
from opspec.errors import BackendUnavailable, CompilerBug, SpecError
from opspec.gate.checks import CHECKS
from opspec.gate.checks.base import Check
from opspec.gate.findings import COULD_NOT_RUN, NOT_ASKED_TO_RUN, CannotRun, Finding, Outcome, Phase, Status, gap
from opspec.gate.subject import Request, Subject
from opspec.spec.approval import standing_waivers
from opspec.spec.project import Project
from opspec.toolchain import warm_start

_REPLAYED = ("spec.parses", "spec.types", "test.gold", "test.kernels", "test.layouts", "test.batches", "test.memory")
_NEEDS_NO_SPEC = "spec.parses"


@dataclass(frozen=True)
class Report:
    operator: str
    phase: Phase
    verdict: str
    backends: list[str]
    findings: list[Finding]

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(finding.status for finding in self.findings)
        return {str(status): counted[status] for status in Status}

    @property
    def has_gap(self) -> bool:
        return any(finding.status is Status.GAP for finding in self.findings)


def judge_all(specs: list[tuple[Project, Path]], request: Request) -> list[Report]:
    """Several operators are judged side by side, each in a fresh process."""
    if len(specs) == 1 or not request.run:
        return [judge(project, path, request) for project, path in specs]
    context, workers = multiprocessing.get_context("forkserver"), min(usable_cores(), len(specs))
    context.set_forkserver_preload([__name__])  # so that the gate is imported once
    with ProcessPoolExecutor(workers, context, _adopt, (dict(os.environ),), max_tasks_per_child=1) as pool:
        longest_first = sorted(specs, key=lambda each: -_text_length(each[1]))  # so that no core idles at the end
        pending = {each: pool.submit(judge, *each, request) for each in longest_first}
        return [pending[each].result() for each in specs]


def _adopt(settings: dict[str, str]) -> None:
    """A worker's own are those of the time at which the server started."""
    os.environ.clear()
    os.environ.update(settings)


def _text_length(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Programs are millions of tuples that hold no cycles, and Python would look through them again and again."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_collecting_seldom()
def judge(project: Project, path: Path, request: Request) -> Report:
    subject = Subject(project, path, request)
    try:
        outcomes = {check: _settled(check, subject) for check in CHECKS if _is_wanted(check, request)}
    finally:
        subject.close()
    name = path.stem if isinstance(subject.loaded, SpecError) else subject.loaded.name
    backends = sorted(subject.backends_run, key=("cuda", "emulated", "cpu", "numpy").index)
    findings = [_finding(check, outcome) for check, outcome in outcomes.items()]
    bases = [outcome.basis for outcome in outcomes.values() if outcome.basis]
    return Report(name, request.phase, _verdict(request, findings, backends, bases), backends, findings)


def _is_wanted(check: Check, request: Request) -> bool:
    if request.case:
        return check.id in _REPLAYED
    is_in_domain = not request.domains or check.domain in request.domains or check.id == _NEEDS_NO_SPEC
    return request.phase in check.phases and is_in_domain


def examine(check: Check, subject: Subject) -> Finding:
    return _finding(check, _settled(check, subject))


def _settled(check: Check, subject: Subject) -> Outcome:
    """What needs a person is waived, or under `--strict` a gap."""
    with warm_start.bypassed():
        outcome = _outcome(check, subject)
    if outcome.status is not Status.MANUAL or not check.can_be_waived:
        return outcome
    reason = standing_waivers(subject.whole_spec, subject.project).get(check.id)
    if reason and outcome.can_be_waived:
        evidence = (*outcome.evidence, f"waived: {reason}")
        return Outcome(Status.WAIVED, outcome.summary, evidence, basis=f"a waiver of {check.id} ({reason})")
    if not subject.request.strict:
        return outcome
    fix = outcome.fix or check.fix
    if outcome.can_be_waived:
        fix += (
            f"; only a maintainer may run `opspec approve {subject.whole_spec.name} --waive {check.id} --reason TEXT`"
        )
    return replace(outcome, status=Status.GAP, fix=fix)


def _finding(check: Check, outcome: Outcome) -> Finding:
    needs_fix = outcome.status not in (Status.PASS, Status.NOT_APPLICABLE, Status.WAIVED)
    fix = (outcome.fix or check.fix) if needs_fix else ""
    return Finding(check.id, check.domain, outcome.status, outcome.summary, outcome.evidence, fix)


def _outcome(check: Check, subject: Subject) -> Outcome:
    if check.needs_run and not subject.request.run:
        is_required = subject.request.phase in (Phase.PREFLIGHT, Phase.DONE)
        return Outcome(Status.GAP if is_required else Status.NOT_RUN, NOT_ASKED_TO_RUN, fix="add `--run`")
    try:
        return check.function(subject)
    except CannotRun as error:
        return gap(f"{COULD_NOT_RUN}: {error.reason}", fix=error.fix)
    except BackendUnavailable as error:
        return gap(f"{COULD_NOT_RUN}: {error}", fix="run `opspec doctor`")
    except (CompilerBug, SpecError) as error:
        return gap(COULD_NOT_RUN, str(error).splitlines()[:20])


def _verdict(request: Request, findings: list[Finding], backends: list[str], bases: list[str]) -> str:
    def having(status: Status) -> list[Finding]:
        return [finding for finding in findings if finding.status is status]

    is_whole = request.phase is Phase.DONE and not request.domains and not request.case
    if gaps := having(Status.GAP):
        counted = "1 gap" if len(gaps) == 1 else f"{len(gaps)} gaps"
        return f"not done: {counted}" if is_whole else f"failed: {counted}"
    notes = ["done" if is_whole else "passed"]
    if request.domains or request.case:
        notes.append("only part of the phase was checked")
    if request.few_kernels:
        notes.append("only a sample of the kernels was built")
    if bases or is_whole:
        notes.append(f"rests on {', and on '.join(bases) or 'no proof, direct oracle or waiver'}")
    if "emulated" in backends and "cuda" not in backends:
        built = any(finding.id == "bench.cubin" for finding in having(Status.PASS))
        notes.append(f"the GPU kernel was {'built and emulated' if built else 'emulated'} but not run")
        notes += [finding.summary for finding in having(Status.NOT_RUN) if finding.id == "test.libraries"]
    elif not_run := having(Status.NOT_RUN):
        notes.append("1 check was not run" if len(not_run) == 1 else f"{len(not_run)} checks were not run")
    notes += [f"MANUAL: {finding.summary}" for finding in having(Status.MANUAL)]
    return "; ".join(notes)
