"""Results against the oracle's answers, and what all such comparisons of one operator have shown."""

from dataclasses import replace

from opspec.cases.compare import Mismatch
from opspec.cases.configuration import Configuration
from opspec.dtypes import Array
from opspec.gate.oracles.oracle import Answer, Oracle
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import Sample

_AS_TYPED = "the oracle differs once its params are not rounded to float32: declare them `double`, and round as it does"


class Comparisons:
    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.wrong: set[Configuration] = set()
        self.needed: set[int] = set()  # the places of the tolerances without which a case would have failed
        self._answers: dict[Sample, Answer | OracleFailed] = {}

    def answer(self, sample: Sample) -> Answer:
        """For a sample that is small enough to remember. Raises OracleFailed."""
        if sample not in self._answers:
            try:
                self._answers[sample] = self.oracle(sample)
            except OracleFailed as error:
                self._answers[sample] = error
        answer = self._answers[sample]
        if isinstance(answer, OracleFailed):
            raise answer
        return answer

    def of_evaluator(self, sample: Sample) -> Mismatch | None:
        return self.compare(sample, sample.evaluated, self.answer(sample))

    def compare(self, sample: Sample, got: Array, answer: Answer) -> Mismatch | None:
        found = self._compare(sample, got, answer.image)
        if not found and answer.as_typed is not None and (found := self._compare(sample, got, answer.as_typed)):
            found = replace(found, note=_AS_TYPED)
        if found:
            self.wrong.add(sample.configuration)
        return found

    def _compare(self, sample: Sample, got: Array, wanted: Array) -> Mismatch | None:
        tolerances, declared = sample.configuration.tolerances, self.oracle.spec.definition.tolerances
        found = sample.against_oracle(got, wanted)
        for place, tolerance in enumerate(declared if not found else ()):
            others = [each for each in tolerances if each is not tolerance]
            if (
                place not in self.needed
                and len(others) < len(tolerances)
                and sample.against_oracle(got, wanted, others)
            ):
                self.needed.add(place)
        return found
