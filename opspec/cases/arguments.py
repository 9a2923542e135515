"""Drawing params and sizes that a spec accepts, many candidates at a time.

Only `Generator.random` is used: its stream is the same in every NumPy release, and generated files depend on it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, dtype_named, saturate
from opspec.ir.evaluate import Environment, Evaluator, symbols_of
from opspec.ir.nodes import Op
from opspec.ir.program import ParamSlot, symbol_name

_CANDIDATES = 96
_ATTEMPTS = 6  # two at each degree of freedom in the sizes
_COST_WORTH_DEFAULTS = 200
_HIGHEST_COST = 2000
_SMALL_IMAGE = 6000
_SMALL_TABLE = 2**19
_EXACT = (1, 1, 1, 2, 0.5, 0.5, 0.25, 4, 1.5, 2.75, -1, -0.5, -0.25)
_DECIMALS = (0.1, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 2.5, 0.0, -0.5, -1.0, 1 / 255, 10.0, 127.5, 255.0)


@dataclass(frozen=True)
class Draw:
    """The size of each input, a value for each param, and the size of the output that follows."""

    sizes: list[tuple[int, int]]
    params: dict[str, Any]
    output: tuple[int, int]


@dataclass(frozen=True)
class _Candidates:
    sizes: list[tuple[Array, Array]]
    params: dict[str, Array]
    holds: Array  # by check and candidate
    cost: Array  # above 1 where an image or a table is larger than a test needs
    output: tuple[Array, Array]


class Sampler:
    """A `trusted` one draws only where the oracle's `domain.where` holds."""

    def __init__(self, configuration: Configuration, rng: np.random.Generator, trusted: bool = False) -> None:
        self.configuration, self.rng = configuration, rng
        self.program = configuration.program
        self.conditions = [check.condition for check in self.program.checks]
        self.is_trusted = trusted and self.program.trusted is not None
        if trusted and self.program.trusted is not None:
            self.conditions.append(self.program.trusted)
        self.rows = {name: self._row_count(slot) for name, slot in self.program.params.items() if slot.has_any_rows}
        self.seeds = {name: self._seed_values(slot) for name, slot in self.program.params.items()}

    def valid(
        self, size: tuple[int, int], pinned: Mapping[str, Any] | None = None, typical: bool = False, match: bool = False
    ) -> Draw | None:
        """Keep to the size if the spec allows it. `typical` prefers defaults; `match`, an output of about that size."""
        best: tuple[_Candidates, int] | None = None
        lowest_cost = np.inf
        for attempt in range(_ATTEMPTS):
            found = self._candidates(size, pinned or {}, attempt // 2, typical and attempt % 2 == 0)
            cost = np.where(found.holds.all(axis=0), np.maximum(found.cost, 1), np.inf)
            misfit = sum(abs(a - b) for a, b in zip(found.output, size, strict=True)) if match else 0
            index = int(np.lexsort((np.broadcast_to(misfit, cost.shape), cost))[0])
            if cost[index] < lowest_cost:
                best, lowest_cost = (found, index), cost[index]
            is_cheap = lowest_cost <= 1 or (typical and lowest_cost < _COST_WORTH_DEFAULTS)
            if best and (is_cheap or attempt > 0):
                break
        return self._draw(*best) if best and lowest_cost < _HIGHEST_COST else None

    def several(self, size: tuple[int, int], count: int, room: int = 0) -> list[Draw]:
        """Up to `count` different draws, with params of more kinds. An image may always have the area `room`."""
        draws: dict[str, Draw] = {}
        for attempt in range(_ATTEMPTS):
            found = self._candidates(size, {}, attempt // 2, typical=False, wide=True, room=room)
            for index in np.flatnonzero(found.holds.all(axis=0) & (found.cost <= 1))[:count]:
                draw = self._draw(found, int(index))
                draws[repr(draw)] = draw
            if draws:
                break
        return list(draws.values())

    def breaking(self, size: tuple[int, int], check: int) -> Draw | None:
        """A draw that passes every check before this one and fails this one; if it can, only this one."""
        for attempt in range(_ATTEMPTS):
            found = self._candidates(size, {}, attempt // 2, typical=attempt % 2 == 0)
            usable = found.holds[:check].all(axis=0) & ~found.holds[check]
            if usable.any():
                return self._draw(found, int(np.argmax(np.where(usable, found.holds.sum(axis=0), -1))))
        return None

    def _row_count(self, slot: ParamSlot) -> int:
        """One for all its draws, so that they can be the samples of one batch."""
        return int(self._pick([1, 2, 3, 5, *[slot.shape[0]] * (not self.is_trusted)], ()))

    def _draw(self, found: _Candidates, index: int) -> Draw:
        params = {name: values[index].reshape(self.program.params[name].shape) for name, values in found.params.items()}
        params |= {name: params[name][:count] for name, count in self.rows.items()}
        sizes = [(int(height[index]), int(width[index])) for height, width in found.sizes]
        output = int(found.output[0][index]), int(found.output[1][index])
        return Draw(sizes, {name: value.tolist() for name, value in params.items()}, output)

    def _candidates(
        self,
        size: tuple[int, int],
        pinned: Mapping[str, Any],
        freedom: int,
        typical: bool,
        wide: bool = False,
        room: int = 0,
    ) -> _Candidates:
        program, declared = self.program, self.configuration.spec.definition.inputs
        first = self._sides(size[0], freedom), self._sides(size[1], freedom)
        sizes = [first]
        for image in list(declared.values())[1:]:
            sizes.append(first if image.size == "same" else self._other_size(first, typical))
        params = {}
        for name, slot in program.params.items():
            if name in pinned:
                drawn = _filling(slot, pinned[name]).reshape(1, -1)
            else:
                drawn = self._values(slot, size, typical)
                if wide or self.is_trusted:
                    drawn = np.where(self.rng.random((_CANDIDATES, 1)) < 0.3, drawn, self._other_values(slot, size))
            params[name] = _within_bounds(slot, np.broadcast_to(drawn, (_CANDIDATES, drawn.shape[1])))
        return self._assessed(sizes, params, small=max(4 * size[0] * size[1], _SMALL_IMAGE, room))

    def _assessed(self, sizes: list[tuple[Array, Array]], params: dict[str, Array], small: int) -> _Candidates:
        """`small` is the largest area of an image that costs nothing extra."""
        program, declared = self.program, self.configuration.spec.definition.inputs
        symbols = symbols_of(
            {name: (*sides, self.configuration.channels) for name, sides in zip(declared, sizes, strict=True)}
        )
        symbols |= {symbol_name(name, "rows"): np.asarray(count) for name, count in self.rows.items()}
        stored = {name: _stored(program.params[name], values) for name, values in params.items()}
        evaluator = Evaluator(program.graph, Environment(symbols, stored))

        def evaluate(nodes: list[int]) -> list[Array]:
            return [np.broadcast_to(value, _CANDIDATES) for value in evaluator.values(nodes)]

        def area(height: int, width: int) -> Array:
            return np.asarray(np.prod(evaluate([height, width]), axis=0, dtype=np.float64))

        holds = np.array(evaluate(self.conditions), bool).reshape(-1, _CANDIDATES)
        costs = [area(*sides) / small for sides in program.image_sizes]
        costs.append(sizes[0][0] * sizes[0][1] / small)
        costs += [area(stage.height, stage.width) / max(small, _SMALL_TABLE) for stage in program.stages]
        height, width = evaluate([self.configuration.output.height, self.configuration.output.width])
        return _Candidates(sizes, params, holds, np.max(costs, axis=0), (height, width))

    def _pick(self, choices: Any, shape: tuple[int, ...]) -> Array:
        options = np.asarray(choices)
        return np.asarray(options[(self.rng.random(shape) * len(options)).astype(int)])

    def _sides(self, side: int, freedom: int) -> Array:
        """First the side itself, then nearby multiples, then the sizes that the checks mention."""
        if freedom == 0:
            return np.full(_CANDIDATES, side)
        graph = self.program.graph
        conditions = [check.condition for check in self.program.checks]
        divisions = graph.find(conditions, Op.MOD, Op.FLOOR_DIV)
        divisors = [int(graph.constant(node.operands[1]) or 0) for node in divisions]
        steps = [1, 2, 3, 4, 6, 8, 12, 16]
        steps += [each for each in divisors if each not in steps and 0 < each <= side] * len(steps)
        multiples = self._pick(steps, (_CANDIDATES,))
        nearby = -(-side // multiples) * multiples + self._pick([0, 0, 0, 1], (_CANDIDATES,))
        if freedom == 1:
            return np.asarray(nearby)
        mentioned = (graph.constant(index) for index in graph.cone(conditions))
        sides = [int(value) + extra for value in mentioned if value and 1 <= value <= 4096 for extra in (0, 1)]
        return np.where(self.rng.random(_CANDIDATES) < 0.3, nearby, self._pick([*sides, 1, 32, 64], (_CANDIDATES,)))

    def _other_size(self, first: tuple[Array, Array], typical: bool) -> tuple[Array, Array]:
        keeps = self.rng.random(_CANDIDATES) < 0.3
        keeps[0] |= typical
        height, width = (
            np.where(keeps, side, 1 + (self.rng.random(_CANDIDATES) * (side + 4)).astype(int)) for side in first
        )
        return height, width

    def _seed_values(self, slot: ParamSlot) -> list[Array]:
        """Values that the author wrote down: the default, then those of examples and bench jobs."""
        definition = self.configuration.spec.definition
        calls = [*definition.examples, *(job.args for job in definition.bench)]
        written = [slot.default, *(arguments.get(slot.name) for arguments in calls)]
        seeds = []
        for value in written:
            try:
                seeds.append(_filling(slot, np.asarray(value, np.float64)).reshape(-1))
            except (ValueError, TypeError):
                continue  # written for another channel count
        return [seed for seed in seeds if np.isfinite(seed).all()]

    def _values(self, slot: ParamSlot, size: tuple[int, int], typical: bool) -> Array:
        shape = _CANDIDATES, math.prod(slot.shape)
        uniform = self.rng.random(shape)
        low, high, _ = slot.bounds
        near = [value + step for value in self.configuration.constants[:24] for step in (-1, 0, 1)]
        if slot.is_whole:
            ways = [
                self._pick([side + step for side in size for step in (-1, 0, 0, 1)], shape),
                np.floor(uniform * (max(size) + 3)),
                np.floor(uniform * (min(size) + 1)),
                np.floor(uniform * 12) - 4,
                self._pick([0, 1, 2, 3, low, low + 1], shape),
            ]
        else:
            full_scale = dtype_named(self.configuration.dtype).full_scale
            ways = [
                self._pick(_DECIMALS, shape),
                uniform * 3 - 1.5,
                np.round(uniform * 2, 2),
                np.round(uniform * 1.2 * full_scale, 1),
                np.exp(uniform * 10 - 6),
            ]
        if slot.kind == "seed":
            return np.asarray(np.where(uniform < 0.5, np.floor(uniform * 2000), (uniform - 0.75) * 2.0**64))
        ways.append(self._pick([low, high, 0, *near], shape))
        if high - low < 1e6:
            ways.append(low + uniform * (high - low))
        if seeds := self.seeds[slot.name]:
            written = self._pick(seeds, (_CANDIDATES,))
            ways += [written, written + (uniform - 0.5) * 0.4 * (1 + abs(written))]
        values = np.stack(ways)[self._pick(range(len(ways)), (_CANDIDATES,)), np.arange(_CANDIDATES)]
        if typical and seeds:
            values[: _CANDIDATES // 2] = seeds[0]
        return np.asarray(values)

    def _other_values(self, slot: ParamSlot, size: tuple[int, int]) -> Array:
        """Any ratio to a side, and numbers as people type them. Those that are exact in binary meet most `where`s."""
        shape = _CANDIDATES, math.prod(slot.shape)
        uniform, (low, high, _) = self.rng.random(shape), slot.bounds
        if slot.is_whole:
            ways = [np.ceil(uniform * side * factor) for side in size for factor in (1, 3)]
        elif self.is_trusted:
            ways = [self._pick(_EXACT, shape) * (self.rng.random(shape) < share) for share in (0.5, 0.9)]
            ways += [self._pick(seeds, shape[:1]) * ways[1][:, :1] for seeds in [self.seeds[slot.name]] if seeds]
        else:
            ways = [np.round(uniform * scale, digits) for scale, digits in ((1, 1), (1, 2), (3, 1), (3, 2), (100, 1))]
            ways.append(np.round(uniform * 4 - 2, 1))
        if high - low < 1e6 and not self.is_trusted:
            ways += [np.round(low + uniform * (high - low), digits) for digits in (1, 2)]
        return np.asarray(np.stack(ways)[self._pick(range(len(ways)), shape[:1]), np.arange(_CANDIDATES)])


def _filling(slot: ParamSlot, value: Any) -> Array:
    own = np.broadcast_to(value, slot.shape_of(value))
    return np.resize(own, slot.shape)


def _within_bounds(slot: ParamSlot, values: Array) -> Array:
    low, high, _ = slot.bounds
    if slot.is_whole:
        whole = np.clip(np.rint(values.astype(np.float64)), -(2.0**62), 2.0**62).astype(np.int64)
        return np.clip(whole, low, high).astype(slot.dtype)
    return np.asarray(np.clip(values.astype(np.float64), low, high))


def _stored(slot: ParamSlot, values: Array) -> Array:
    dtype = dtype_named(slot.dtype)
    return saturate(values, dtype) if slot.kind == "sample" else values.astype(dtype.numpy)
