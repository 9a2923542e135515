"""Would the cases, under the stated tolerance, notice a wrong operator?"""

from dataclasses import dataclass, field

from opspec.cases.compare import mismatch
from opspec.cases.configuration import Configuration
from opspec.gate.checks.base import check
from opspec.gate.findings import CannotRun, Domain, Outcome, gap, passed
from opspec.gate.mutants import Mutant, mutants
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample, generator
from opspec.gate.subject import Subject

_MUTANTS = 50
_FEWEST_PER_TOLERANCE = 8
_SAMPLES = 10


@dataclass
class _Tally:
    caught: int = 0
    harmless: int = 0
    escaped: list[Mutant] = field(default_factory=list)


@check(
    "test.strength",
    Domain.TEST,
    fix="tighten the tolerance, or limit it to the dtypes and options that need it",
    needs_run=True,
)
def strength(subject: Subject) -> Outcome:
    """Of up to 50 mutants that change the output, the cases catch most under each tolerance, and always a constant
    output, the identity and an output a tenth too dark."""
    groups: dict[str, Configuration] = {}
    for configuration in (each for each in subject.configurations if subject.samples[each].batch):
        # A tolerance that is tight for one dtype may be everything for another.
        tolerated = configuration.tolerances and (
            configuration.tolerances,
            configuration.dtype,
            configuration.output.dtype,
        )
        groups.setdefault(repr(tolerated), configuration)
    if not groups:
        raise CannotRun("no valid call was found", "see `support.accepts`")
    lines, weak, total = [], [], _Tally()
    for configuration in groups.values():
        tally = _try_mutants(subject, configuration, max(_MUTANTS // len(groups), _FEWEST_PER_TOLERANCE))
        limits = ", ".join(
            f"abs {each.abs}" if each.ulp is None else f"ulp {each.ulp}" for each in configuration.tolerances
        )
        counts = f"{tally.caught} caught, {len(tally.escaped)} let through, {tally.harmless} changed nothing"
        lines.append(f"{configuration} ({limits or 'bit-exact'}): {counts}")
        if len(tally.escaped) > tally.caught or any(mutant.gross for mutant in tally.escaped):
            weak += [lines[-1], *(f"let through: {mutant.description}" for mutant in tally.escaped[:5])]
        total.caught += tally.caught
        total.escaped += tally.escaped
    if weak:
        return gap("the tolerance lets wrong operators through", weak)
    if not total.caught:
        return gap("no mutant changed the output of any case", lines, "widen `oracle.domain`, or loosen `requires`")
    return passed(
        f"the cases catch {total.caught} of {total.caught + len(total.escaped)} mutants that change the output", *lines
    )


def _try_mutants(subject: Subject, configuration: Configuration, count: int) -> _Tally:
    trusted = [sample for sample in subject.samples[configuration].all if sample.is_in_domain][:_SAMPLES]
    try:
        if any(subject.comparisons.of_evaluator(sample) for sample in trusted):
            raise CannotRun("the operator itself fails its cases", "see `test.gold`")
    except OracleFailed as error:
        raise CannotRun(str(error), "see `test.gold`") from None
    tally = _Tally()
    for mutant in mutants(configuration, count, generator(subject.request.seed, "mutants")):
        changes, is_caught = _effect(subject, mutant, trusted)
        tally.caught += is_caught
        tally.harmless += not changes
        if changes and not is_caught:
            tally.escaped.append(mutant)
    return tally


def _effect(subject: Subject, mutant: Mutant, samples: list[Sample]) -> tuple[bool, bool]:
    """Whether the mutant changes any output, and whether a case then fails."""
    changes = False
    for sample in samples:
        try:
            got = sample.configuration.evaluate(sample.images, sample.params, mutant.program)
        except IndexError:
            return True, True  # it reads outside a table
        if mismatch(got, sample.evaluated):
            changes = True
            if sample.against_oracle(got, subject.comparisons.answer(sample).image):
                return True, True
    return changes, False
