"""Do the generated files and the docs describe this spec?"""

from opspec.artifacts import generate
from opspec.gate.checks.base import check
from opspec.gate.findings import CannotRun, Domain, Outcome, Phase, Status, gap, passed
from opspec.gate.subject import Subject

_REGENERATE = "run `opspec generate`; never edit generated files"


def _require_lowered(subject: Subject) -> None:
    if not subject.configurations:
        raise CannotRun("`requires` refuses every call", "see `support.accepts`")


@check("docs.drift", Domain.DOCS, Phase.REVIEW, fix=_REGENERATE)
def drift(subject: Subject) -> Outcome:
    """The kernel, negatives, bench cases and page under `generated/` are byte for byte what the spec gives."""
    _require_lowered(subject)
    files = generate.operator_files(subject.project, subject.whole_spec) | generate.fixed_files(subject.project)
    stale = [subject.project.relative(path) for path in generate.outdated(files)]
    return (
        gap("generated files are missing or out of date", stale)
        if stale
        else passed(f"{len(files)} files are up to date")
    )


@check("docs.listed", Domain.DOCS, Phase.REVIEW, fix=_REGENERATE)
def listed(subject: Subject) -> Outcome:
    """The operator is in the operator list, the API page and the release notes."""
    _require_lowered(subject)
    if not subject.whole_spec.definition.since:
        return gap("the spec has no `since`, so it is in no release", fix="add `since:`, then run `opspec generate`")
    entries = generate.shared_entries(subject.project, subject.whole_spec)
    absent = [path for path, entry in entries.items() if f"\n{entry.rstrip()}\n" not in (generate.read(path) or "")]
    if absent:
        return gap("its entry is missing or out of date", map(subject.project.relative, absent))
    return passed("it is in the operator list, the API page and the release notes")


@check("docs.explained", Domain.DOCS, Phase.REVIEW, fix="add them to the spec")
def explained(subject: Subject) -> Outcome:
    """Each param and option has a `doc`, and there is an example. This one only recommends."""
    definition = subject.whole_spec.definition
    lacking = [f"a `doc` for `{name}`" for name, each in definition.arguments.items() if not each.doc]
    if not definition.examples:
        lacking.append("an example")
    return (
        Outcome(Status.RECOMMENDATION, f"it lacks {', '.join(lacking)}")
        if lacking
        else passed("it is explained, with examples")
    )
