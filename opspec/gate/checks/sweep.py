"""Does it equal its oracle over many sizes and params? They do not follow `--seed`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from opspec.artifacts.text import counted
from opspec.dtypes import dtype_named, saturate
from opspec.gate.checks.base import check
from opspec.gate.checks.sizes import resizes, uses_sizes
from opspec.gate.faults import judged, oracle_failure
from opspec.gate.findings import Domain, Outcome, not_applicable, passed
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.samples import BATCH_SIZE, Maker, Sample, steady_maker
from opspec.gate.subject import Subject
from opspec.ir.program import ParamSlot

_SIZES_OF_A_RESIZE, _SIZES_OF_OTHERS, _DRAWS_AT_A_SIZE = 72, 18, 6
_ROOM = 40_000  # pixels in one of the many cases
_FEW_VALUES = 1100
_PAST_FLOAT32 = 2**24 + 1
_NEARLY_ONE = 1 - 2**-40
_WHOLES = 1, 2, 3, 57, 100, 128, 200, -1, -57


@check("test.sweep", Domain.TEST, fix="correct the semantics for that input", needs_run=True)
def sweep(subject: Subject) -> Outcome:
    """At every dtype and option value, the compiled operator equals the oracle over about a hundred draws of sizes and
    params, and over four hundred if it resizes. Each param is tried at every value if it has few, and at values
    that float32 cannot hold."""
    subject.oracle.start()
    count = 0
    for number, configuration in enumerate(subject.covering):
        maker = steady_maker(configuration, subject.request.seed, "sweep", number)
        samples = chain(_swept(maker), filter(subject.takes, _telling_params(maker, at_every_value=number == 0)))
        for sample in (each for each in samples if each.is_in_domain):
            count += 1
            try:
                if failure := judged(subject, sample, subject.fast_backend):
                    return failure
            except OracleFailed as error:
                return oracle_failure(sample, error, subject.replay())
    if not count:
        return not_applicable("the result depends on no size, position or param")
    return passed(f"{counted(count, 'draw')} of sizes and params equal the oracle on {subject.fast_backend}")


def _swept(maker: Maker) -> Iterator[Sample]:
    configuration, rng = maker.configuration, maker.sampler.rng
    if not configuration.program.params and not uses_sizes(configuration):
        return
    for number in range(_SIZES_OF_A_RESIZE if resizes(configuration) else _SIZES_OF_OTHERS):
        long, short = int(2 ** rng.uniform(4, 12 if number % 4 == 3 else 9.5)), int(rng.integers(2, 9))
        size = [(long, short), (short, long), tuple(rng.integers(4, 100, 2).tolist())][number % 3]
        for draw in maker.sampler.several((size[0], size[1]), _DRAWS_AT_A_SIZE, _ROOM):
            yield maker.sample(f"sweep-{size[0]}x{size[1]}", draw, "random")


def _telling_params(maker: Maker, at_every_value: bool) -> Iterator[Sample]:
    """One param at a time, on a sample that is otherwise ordinary."""
    draw = maker.sampler.valid(BATCH_SIZE, typical=True, match=True)
    program, output = maker.configuration.program, maker.configuration.output
    sizes = [output.height, output.width, *(each for stage in program.stages for each in stage.sizes)]
    sizing = set(program.arguments_of(sizes))
    for name, slot in program.params.items() if draw else ():
        assert draw
        usual = maker.sample(f"{name}-varied", draw, "random")
        for image in usual.images:  # pixels that equal the values, whatever the seed
            wholes = saturate(np.array(_WHOLES[: image.shape[1]], np.float64), dtype_named(image.dtype.name))
            image[0, : len(wholes)] = wholes[:, None]
        for value in _telling_values(slot, name in sizing, at_every_value and not slot.shape):
            yield replace(usual, params=usual.params | {name: _ending_in(usual.params[name], value)})


def _ending_in(usual: Any, value: float) -> Any:
    """The other entries stay, since a matrix of one value is seldom valid."""
    entries = np.array(usual, object)
    entries.flat[-1] = value
    return entries.tolist()


def _telling_values(slot: ParamSlot, is_a_size: bool, at_every_value: bool) -> list[float]:
    low, high, _ = slot.bounds
    values: list[float] = []
    if slot.kind == "double":
        values = [whole * _NEARLY_ONE for whole in _WHOLES]
    elif slot.kind == "int" and high - low <= _FEW_VALUES:
        values = list(range(int(low), int(high) + 1)) if at_every_value and (not is_a_size or high <= 64) else []
    elif slot.kind == "int" and not is_a_size:
        values = [_PAST_FLOAT32, -_PAST_FLOAT32]
    return [value for value in values if low <= value <= high]
