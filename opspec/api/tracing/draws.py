"""`opspec.random`: numbered draws from one seed."""

from dataclasses import replace
from typing import Any

from opspec.api.tracing.images import as_written
from opspec.api.tracing.numbers import Number, as_number, named
from opspec.api.tracing.recording import Recording
from opspec.api.tracing.verbs import report, require
from opspec.errors import Code, InvalidArgument
from opspec.ir.evaluate import Environment, Evaluator
from opspec.ir.program import Program
from opspec.lang.draws import FUNCTIONS
from opspec.lang.operators import Operators
from opspec.lang.values import LangError, number


class Draws:
    """Each call is the next draw. `report` gives it under `name`, by default `draw_0`, `draw_1` and so on.

    Outside a pipeline the draws are plain numbers: those of a batch's first sample.
    """

    def __init__(self, seed: Any, first: int = 0) -> None:
        self._seed = seed if isinstance(seed, Number) else (int(seed) + 2**63) % 2**64 - 2**63
        self._count = first

    def uniform(self, low: Any = 0.0, high: Any = 1.0, *, name: str | None = None) -> Any:
        """A float from `low` up to `high`."""
        return self._kept(self._draw("random_uniform", float, low, high), name)

    def integers(self, low: Any, high: Any = None, *, name: str | None = None) -> Any:
        """An integer of `range(low, high)`, or with one argument of `range(low)`."""
        return self._kept(self._draw("random_integer", int, *((0, low) if high is None else (low, high))), name)

    def bernoulli(self, p: Any = 0.5, *, name: str | None = None) -> Any:
        """True with the chance `p`."""
        require((p >= 0) & (p <= 1))
        return self._kept(self._draw("random_uniform", float, 0, 1) < p, name)

    def normal(self, mean: Any = 0.0, std: Any = 1.0, *, name: str | None = None) -> Any:
        """A float from the normal distribution."""
        require(std >= 0)
        return self._kept(self._draw("random_normal", float) * std + mean, name)

    def _draw(self, function: str, kind: type, *ends: Any) -> Any:
        operands = self._seed, *ends, self._count
        self._count += 1
        recording = Recording.current()
        if recording is None:
            return _plain_draw(function, operands)
        recording.has_drawn = True
        numbers = list(map(as_number, operands))
        text = f"{function}({', '.join(map(as_written, numbers))})"
        shape = max((each.shape for each in numbers), key=len)
        if shape:
            raise InvalidArgument(Code.PARAM_SHAPE, "a draw takes single numbers; make one for each element")
        return Number(text, kind, recording.blocks[-1], is_drawn=True)

    def _kept(self, value: Any, name: str | None) -> Any:
        recording = Recording.current()
        if recording is None:
            return value
        if name:
            report(**{name: value})
            return replace(value, text=name)
        kept = named(value, f"draw_{self._count - 1}")
        recording.reports += [kept.text] * recording.reports_draws
        return kept


def random(seed: Any) -> Draws:
    """Draws that depend only on the seed, their order, and the sample's place in the batch."""
    return Draws(seed)


def _plain_draw(function: str, operands: tuple[Any, ...]) -> Any:
    program = Program()
    plain = (each.item() if hasattr(each, "item") else each for each in operands)
    try:
        drawn = program.graph.convert(number(FUNCTIONS[function](Operators(program), *plain)))
    except LangError as error:
        raise InvalidArgument(Code.PARAM_RANGE, error.message) from None
    return Evaluator(program.graph, Environment({}, {})).values([drawn.id])[0].item()
