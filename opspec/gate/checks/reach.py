"""Has every branch and clamp of the semantics been compared with the oracle?"""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from opspec.artifacts.text import counted
from opspec.cases.configuration import Configuration
from opspec.cases.pixels import KINDS
from opspec.dtypes import Array
from opspec.gate.checks.base import check
from opspec.gate.faults import is_small, judged
from opspec.gate.findings import CannotRun, Domain, Outcome, Status, manual, not_applicable, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.reach.goals import Goal, Kind, goals_of
from opspec.gate.samples import BATCH_SIZE, Sample, example_samples, steady_maker
from opspec.gate.subject import Subject
from opspec.ir.nodes import NodeId

_ENOUGH_CASES = 4  # in fewer, what a branch does may well have been lost in a saturation
_CASES_WATCHED = 80
_ROW_COUNTS = 24  # a maker keeps to one length of a param that may have any
_TINY_SIZES = 100
_SIZES_FOR_EXAMPLES = BATCH_SIZE, (8, 8), (3, 200), (200, 3)
_MOST_QUERIES = 600
_SIZE_FOR_COUNTS = 300, 400
_LARGEST_AREA = 2**26
_LINES_SHOWN = 6


@check(
    "test.reach",
    Domain.TEST,
    fix="remove what cannot happen, or give an example that reaches it",
    needs_run=True,
    can_be_waived=True,
)
def reach(subject: Subject) -> Outcome:
    """Where few cases or none take a branch or meet a clamp, z3 is asked for inputs that do, and those are compared
    with the oracle. What is neither reached nor proved dead is reported, and needs a person if it could hide a case."""
    subject.oracle.start()
    survey = _Survey(subject)
    for configuration in (each for each in subject.sampled if subject.samples[each].batch):
        if failure := survey.add(configuration):
            return replace(failure, fix=failure.fix or "correct the semantics for that input")
    if not survey.goals:
        return not_applicable("the semantics have no branch or clamp")
    doubtful, idle = (list(dict.fromkeys(survey.unreached(each))) for each in (True, False))
    reached = sum(map(bool, survey.hits.values()))
    counts = (
        f"{reached} of {len(survey.goals)} sides of branches and clamps were reached ({survey.steered} by steering)"
    )
    counts += f", and {len(survey.dead)} proved dead" * bool(survey.dead)
    summary = f"no case reaches {counted(len(doubtful + idle), 'side')} of a branch or a clamp"
    evidence = (*(doubtful + idle)[:_LINES_SHOWN], counts)
    if doubtful:
        return manual(summary, evidence)
    if idle:
        return Outcome(Status.RECOMMENDATION, summary, evidence)
    return passed(counts)


def _written_params(configuration: Configuration) -> Iterator[Sample]:
    """The examples' params at other sizes and channel counts: a special case may have branches along a side."""
    maker = steady_maker(configuration, 0, "written")
    defaults = {name: slot.default for name, slot in configuration.program.params.items() if slot.default is not None}
    for example in example_samples(configuration.spec):
        for size in _SIZES_FOR_EXAMPLES:
            with suppress(ValueError):  # written for another channel count
                yield from maker.at("written", size, match=True, pinned=defaults | example.params)


def _tiny_samples(configuration: Configuration) -> Iterator[Sample]:
    """For what z3 cannot decide: among small numbers, coincidences are common."""
    maker = steady_maker(configuration, 0, "tiny")
    for number in range(_TINY_SIZES):
        height, width = maker.rng.choice([1, 2, 2, 3, 4, 4, 6, 8, 10, 12, 20], 2).tolist()
        for draw in maker.sampler.several((height, width), 8):
            yield maker.sample("tiny", draw, KINDS[number % len(KINDS)])


class _Survey:
    """Goals are known by their keys, and each is pursued at the first configuration that has it."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.goals: dict[int, tuple[Configuration, Goal]] = {}
        self.hits: Counter[int] = Counter()
        self.dead: set[int] = set()
        self.steered = self.queries = 0

    def unreached(self, could_hide_a_case: bool) -> Iterator[str]:
        for configuration, goal in self.goals.values():
            graph = configuration.program.graph
            if self._is_left(goal) and goal.could_hide_a_case(graph) == could_hide_a_case:
                yield f"{goal.describe(graph)} for {configuration.dtype}"

    def add(self, configuration: Configuration) -> Outcome | None:
        new = [goal for goal in goals_of(configuration.program) if goal.key not in self.goals]
        self.goals |= {goal.key: (configuration, goal) for goal in new}
        for sample in self._ordinary_samples(configuration) if new else ():
            pending = [goal for goal in new if self.hits[goal.key] < _ENOUGH_CASES]
            if not pending:
                break
            if failure := self._try(sample, pending):
                return failure
        for goal in sorted(new, key=lambda goal: goal.kind is Kind.CLAMP):
            if self.hits[goal.key] < _ENOUGH_CASES and (failure := self._steer(configuration, goal, new)):
                return failure
        graph = configuration.program.graph
        doubtful = [goal for goal in new if self._is_left(goal) and goal.could_hide_a_case(graph)]
        for sample in _tiny_samples(configuration):
            if not (doubtful := list(filter(self._is_left, doubtful))):
                break
            if failure := self._try(sample, doubtful):
                return failure
        return None

    def _is_left(self, goal: Goal) -> bool:
        return not self.hits[goal.key] and goal.key not in self.dead

    def _ordinary_samples(self, configuration: Configuration) -> Iterator[Sample]:
        """None follows the seed: neither may what is left for z3."""
        maker = steady_maker(configuration, 0, "reach")
        examples = [
            each for each in example_samples(self.subject.spec) if str(each.configuration) == str(configuration)
        ]
        kinds = ("random", "extreme", "constants", "black", "bright", "two-valued", "ties", "wild", "narrow", "ramp")
        sizes = [BATCH_SIZE] * len(kinds) + [(1, 1), (2, 3), (8, 8), (16, 32), (3, 70), (70, 3)] * 4
        if any(stage.bins for stage in configuration.program.stages):
            sizes += [_SIZE_FOR_COUNTS] * 2
        drawn = (maker.at(f"reach-{n}", size, kinds[n % len(kinds)], match=n % 3 == 0) for n, size in enumerate(sizes))
        wide = (maker.sample("reach", draw, "random") for draw in maker.sampler.several((12, 20), 12))
        own = (replace(each, configuration=configuration) for each in examples)
        usual = islice(chain(own, chain.from_iterable(drawn), wide), _CASES_WATCHED)
        has_any_rows = any(slot.has_any_rows for slot in configuration.program.params.values())
        others = (steady_maker(configuration, 0, f"rows-{n}") for n in range(_ROW_COUNTS * has_any_rows))
        with_rows = (each.at("reach", BATCH_SIZE, "random") for each in others)
        return chain(usual, _written_params(configuration), chain.from_iterable(with_rows))

    def _try(self, sample: Sample, goals: list[Goal]) -> Outcome | None:
        """A case counts once the oracle has judged it."""
        if not self.subject.takes(sample):
            return None
        graph, met = sample.configuration.program.graph, set()

        def watch(values: Mapping[NodeId, Array], loops: frozenset[NodeId]) -> None:
            for goal in goals:
                if goal.key not in met and graph.open_loops[goal.node] == loops and goal.is_met(graph, values):
                    met.add(goal.key)

        vars(sample)["evaluated"] = sample.configuration.evaluate(sample.images, sample.params, watch=watch)
        with suppress(OracleFailed):
            if failure := judged(self.subject, sample, "numpy"):
                return failure
            self.hits.update(met)
        return None

    def _steer(self, configuration: Configuration, goal: Goal, others: list[Goal]) -> Outcome | None:
        if self.queries >= _MOST_QUERIES:
            return None
        try:
            from opspec.gate.reach.steering import Steering
        except ImportError:
            raise CannotRun("z3 is not installed", "install `z3-solver`") from None
        was_reached = self.hits[goal.key]
        steering = Steering(steady_maker(configuration, 0, "steering"), goal)
        for sample in steering.samples():
            if not self.subject.takes(sample):
                continue
            if is_small(sample):
                if failure := self._try(sample, [each for each in others if each is goal or not self.hits[each.key]]):
                    return failure
            elif sample.output_shape[0] * sample.output_shape[1] <= _LARGEST_AREA:
                with suppress(OracleFailed):
                    if failure := judged(self.subject, sample, self.subject.fast_backend):
                        return failure
                    self.hits[goal.key] += steering.formulas.is_exact
        self.queries += steering.queries
        self.steered += not was_reached and bool(self.hits[goal.key])
        if steering.is_impossible and not self.hits[goal.key]:
            self.dead.add(goal.key)
        return None
