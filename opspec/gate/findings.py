"""What checks find."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

NOT_ASKED_TO_RUN, COULD_NOT_RUN = "not run", "could not run"  # how the summary of such a check starts


class Phase(StrEnum):
    SPEC = "spec"
    SCAFFOLD = "scaffold"
    REVIEW = "review"
    PREFLIGHT = "preflight"
    DONE = "done"


class Domain(StrEnum):
    SUPPORT = "support"
    TEST = "test"
    BENCH = "bench"
    DOCS = "docs"


class Status(StrEnum):
    PASS = "PASS"
    GAP = "GAP"
    NOT_APPLICABLE = "N-A"
    NOT_RUN = "NOT-RUN"
    MANUAL = "MANUAL"
    WAIVED = "WAIVED"
    RECOMMENDATION = "RECOMMENDATION"


@dataclass(frozen=True)
class Outcome:
    """`fix` replaces the check's own, when this outcome has a better one. `basis` is for the verdict to rest on."""

    status: Status
    summary: str
    evidence: tuple[str, ...] = ()
    fix: str = ""
    basis: str = ""
    can_be_waived: bool = True


def passed(summary: str, *evidence: str) -> Outcome:
    return Outcome(Status.PASS, summary, evidence)


def gap(summary: str, evidence: Iterable[str] = (), fix: str = "") -> Outcome:
    return Outcome(Status.GAP, summary, tuple(evidence), fix)


def manual(summary: str, evidence: Iterable[str] = (), fix: str = "") -> Outcome:
    return Outcome(Status.MANUAL, summary, tuple(evidence), fix)


def not_applicable(summary: str) -> Outcome:
    return Outcome(Status.NOT_APPLICABLE, summary)


class CannotRun(Exception):
    """Something that a check needs is missing or broken."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.reason, self.fix = reason, fix


@dataclass(frozen=True)
class Finding:
    id: str
    domain: Domain
    status: Status
    summary: str
    evidence: tuple[str, ...]
    fix: str

    @property
    def did_not_run(self) -> bool:
        return self.summary.startswith((NOT_ASKED_TO_RUN, COULD_NOT_RUN))
