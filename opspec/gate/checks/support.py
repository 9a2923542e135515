"""Does the operator take what it declares, and refuse the rest?"""

from opspec.artifacts.text import counted
from opspec.cases.negatives import negatives, outcome
from opspec.gate.checks.base import check
from opspec.gate.findings import Domain, Outcome, Phase, gap, passed
from opspec.gate.subject import Subject
from opspec.spec.matrix import cells, pixel_types


@check(
    "support.accepts",
    Domain.SUPPORT,
    Phase.REVIEW,
    Phase.PREFLIGHT,
    fix="loosen `requires`, or add an example that meets it",
)
def accepts(subject: Subject) -> Outcome:
    """Every cell, and every value of each option, has calls that the operator accepts."""
    definition = subject.spec.definition
    drawn = [configuration for configuration, samples in subject.samples.items() if samples.batch]
    problems = [
        f"no params and sizes were found for {each}" for each in subject.configurations if each not in set(drawn)
    ]
    defaults = {each.pixel_type for each in drawn if each.has_default_options}
    problems += [
        f"{dtype}x{count} is refused at default options"
        for dtype, count in pixel_types(definition.support)
        if (dtype, count) not in defaults
    ]
    for name, option in definition.options.items():
        accepted = [each.options[name] for each in drawn]
        problems += [f"{name}={value} is always refused" for value in option.values if value not in accepted]
    if problems:
        return gap("some of what the spec declares cannot be called", problems[:10])
    return passed(f"{counted(len(cells(definition.support)), 'cell')} and every option value are accepted")


@check(
    "support.refuses", Domain.SUPPORT, Phase.REVIEW, fix="this is opspec's bug: report it with the spec", needs_run=True
)
def refuses(subject: Subject) -> Outcome:
    """Each call that breaks one rule is refused with that rule's code, before anything is written."""
    document = negatives(subject.spec) if subject.configurations else {}
    if not document.get("valid"):
        return gap("no valid call was found to start from", fix="see `support.accepts`")
    cases = [{"name": "the valid call", "code": "accepted"}, *document["cases"]]
    results = ((case, outcome(subject.operator, document["valid"] | case)) for case in cases)
    wrong = [f"{case['name']}: wanted {case['code']}, got {got}" for case, got in results if got != case["code"]]
    if wrong:
        return gap(f"{len(wrong)} of {len(cases)} calls were answered wrongly", wrong[:10])
    return passed(f"all {len(cases) - 1} bad calls are refused with their own codes")
