"""Does the spec mean what its oracle computes?"""

from opspec.artifacts.text import counted
from opspec.cases.compare import mismatch
from opspec.cases.examples import read_example
from opspec.errors import InvalidArgument
from opspec.gate.checks.base import check
from opspec.gate.faults import judged, oracle_failure
from opspec.gate.findings import Domain, Outcome, Phase, Status, gap, not_applicable, passed
from opspec.gate.oracles.libraries import unchecked_values
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample
from opspec.gate.shrink import describe
from opspec.gate.subject import Subject

CORRECTNESS = (Phase.REVIEW, Phase.PREFLIGHT)


@check("test.gold", Domain.TEST, *CORRECTNESS, fix="correct the semantics; never bend the oracle", needs_run=True)
def gold(subject: Subject) -> Outcome:
    """At every dtype, channel count and combination of options, the evaluator gives what the oracle gives. A direct
    oracle is also given the params as they were typed."""
    subject.oracle.start()
    everything = subject.selected(sample for samples in subject.samples.values() for sample in samples.all)
    trusted = [sample for sample in everything if sample.is_in_domain]
    subject.backends_run.add("numpy")
    for sample in trusted:
        try:
            if failure := judged(subject, sample, "numpy", subject.replay(sample)):
                return failure
        except OracleFailed as error:
            return oracle_failure(sample, error, subject.replay(sample))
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
    if stood_in := sum(not sample.is_trusted for sample in trusted):
        notes.append(f"{stood_in} cases lie outside `oracle.domain`; there the reference stands in for the call")
    if subject.oracle.libraries:
        notes.append(f"library: {subject.oracle.libraries}")
    how = "within the stated tolerance" if any(sample.configuration.tolerances for sample in trusted) else "bit for bit"
    return passed(f"{counted(len(trusted), 'case')} equal{'s' * (len(trusted) == 1)} the oracle {how}", *notes)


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
            examples = read_example(subject.spec, each)
            samples = [Sample(f"example-{number}", one.configuration, one.images, one.params) for one in examples]
            results = [subject.call(sample, "numpy") for sample in samples]
        except (InvalidArgument, ValueError) as error:
            return gap(f"example {number} cannot be run: {error}")
        for example, sample, got in zip(examples, samples, results, strict=True):
            if found := mismatch(got, example.out, example.configuration.tolerances):
                return gap(f"example {number} gives another result", describe(sample, found))
    return passed("the example holds" if len(written) == 1 else f"all {len(written)} examples hold")


@check("test.libraries", Domain.TEST, *CORRECTNESS, fix="install it; torchvision is in the `frameworks` extra")
def libraries(subject: Subject) -> Outcome:
    """Each value of an option has its oracle's library. One that lacks it is left out of every check and reported as
    not run; under `--strict` that is a gap."""
    unchecked = unchecked_values(subject.whole_spec.definition)
    if not unchecked:
        return not_applicable("no value of an option is left out")
    lines = [f"{name}={value} needs {library}" for (name, value), library in unchecked.items()]
    return Outcome(Status.GAP if subject.request.strict else Status.NOT_RUN, f"not checked: {'; '.join(lines)}")
