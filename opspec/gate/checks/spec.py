"""Is the spec sound in itself?"""

from opspec.artifacts.text import counted
from opspec.cases.long_runs import long_runs
from opspec.errors import Diagnostic, SpecError
from opspec.gate.checks.base import check
from opspec.gate.findings import Domain, Outcome, Phase, Status, gap, passed
from opspec.gate.subject import Subject
from opspec.ir.nodes import Op
from opspec.layouts import is_planar
from opspec.spec.approval import PHOTO_SIZE, domain_limits
from opspec.spec.matrix import cells

TODO = "TODO(make-op)"
_SMALLEST_DOMAIN = 8
_EVERY_PHASE = (Phase.SPEC, Phase.SCAFFOLD, Phase.REVIEW, Phase.PREFLIGHT)


@check("spec.parses", Domain.SUPPORT, *_EVERY_PHASE, fix="mend each mistake as its `help` line says")
def parses(subject: Subject) -> Outcome:
    """The spec is valid YAML in the spec format, and its code is in the language."""
    if isinstance(subject.loaded, SpecError):
        return gap("the spec has mistakes", map(str, subject.loaded.diagnostics))
    return passed("the spec parses")


@check("spec.types", Domain.SUPPORT, *_EVERY_PHASE, fix="mend each mistake as its `help` line says")
def types(subject: Subject) -> Outcome:
    """The semantics lower at every dtype, channel count and combination of options."""
    everything, mistakes = subject.lowered
    first_seen: dict[Diagnostic, str] = {}
    for configuration, error in mistakes.items():
        for diagnostic in error.diagnostics:
            first_seen.setdefault(diagnostic, str(configuration))
    if mistakes:
        return gap("the semantics have mistakes", (f"{each}\n  at {first_seen[each]}" for each in sorted(first_seen)))
    tried = f"the semantics lower at {counted(len(everything), 'combination')} of dtype, channels and options"
    runs = long_runs(subject.spec.definition).items()
    sampled = (
        f"`{name}` is sampled at {', '.join(map(str, values))}, and its other values tried once"
        for name, values in runs
    )
    return passed("; ".join([tried, *sampled]))


@check(
    "spec.oracle",
    Domain.TEST,
    Phase.SPEC,
    Phase.SCAFFOLD,
    Phase.REVIEW,
    fix="add `oracle: {call: ...}`",
    can_be_waived=True,
)
def oracle(subject: Subject) -> Outcome:
    """The spec has an oracle: a `call`, a cited function or standard, or its steps'. A `domain` that leaves out real
    sizes, large pixels or some params needs a person, and a `max_size` below 8 is a gap."""
    definition = subject.spec.definition
    declared, domain = definition.oracle, definition.domain
    if limits := domain_limits(domain):
        status = Status.GAP if domain and (domain.max_size or _SMALLEST_DOMAIN) < _SMALLEST_DOMAIN else Status.MANUAL
        summary = f"the oracle is trusted only {limits}, which hides faults elsewhere"
        return Outcome(status, summary, fix=f"widen `oracle.domain` (`max_size` to at least {max(PHOTO_SIZE)})")
    if definition.has_oracle_of_steps:
        return passed("its oracle is that of each step in order")
    if declared and TODO not in (declared.cites or ""):
        return passed("its oracle is a `call`" if declared.call else f"it cites {declared.cites}")
    if subject.request.bare and subject.request.phase in (Phase.SPEC, Phase.SCAFFOLD):
        return Outcome(Status.MANUAL, "the spec is undecided: choose its oracle, matrix and signature")
    return gap("the spec cites no oracle")


@check("spec.planar", Domain.SUPPORT, Phase.SPEC, Phase.REVIEW, fix="add NCHW and CHW, or say why they cannot apply")
def planar(subject: Subject) -> Outcome:
    """Planar layouts are supported, or `planar_not_applicable` says why not."""
    support = subject.spec.definition.support
    has_planar = any(is_planar(cell.layout) for cell in cells(support))
    if has_planar and support.planar_not_applicable:
        return gap("planar layouts are supported, yet said not to apply", fix="remove `planar_not_applicable`")
    if TODO in (support.planar_not_applicable or ""):
        return gap("the reason for having no planar layout is still to be written")
    return passed(
        "planar layouts are supported" if has_planar else f"no planar layout: {support.planar_not_applicable}"
    )


@check("spec.used", Domain.SUPPORT, Phase.SPEC, Phase.REVIEW, fix="use it in the semantics, or remove it")
def used(subject: Subject) -> Outcome:
    """Every input and param has an effect. This one only recommends."""
    definition = subject.spec.definition
    unused = [*definition.inputs, *definition.params]
    for configuration in subject.configurations:
        program = configuration.program
        roots = [*configuration.values, *(size for stage in program.stages for size in stage.uniforms)]
        roots += [take.index for take in program.takes.values()]
        read = {*program.arguments_of(roots), *(load.name for load in program.graph.find(roots, Op.LOAD))}
        read.update(take.source for take in program.takes.values())
        unused = [name for name in unused if name not in read]
        if not unused:
            return passed("every input and param is used")
    return Outcome(Status.RECOMMENDATION, f"never used: {', '.join(unused)}")
