"""Asking z3 for inputs that meet a goal. Its work is bounded by a count of steps, so the answers do not vary."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import z3

from opspec.cases.arguments import Draw
from opspec.dtypes import dtype_named, saturate
from opspec.gate.reach.formulas import Formulas, Term, aligned, is_equal
from opspec.gate.reach.goals import Goal, Kind
from opspec.gate.samples import BATCH_SIZE, Maker, Sample, largest_trusted_pixel
from opspec.ir.nodes import NodeId, Op
from opspec.ir.program import symbol_name

_STEPS, _STEPS_FOR_A_SAFEGUARD = 3_000_000, 200_000
_AREA_BITS = 12, 18, 26  # tried in turn, the last only for what could hide a case
_MOST_SIDE_BITS = 20
_MOST_ROWS = 200
_MOST_NODES, _MOST_FLOAT_WORK = 3000, 40
_FLOAT_WORK = {Op.ADD: 1, Op.SUB: 1, Op.MUL: 2, Op.FMA: 3, Op.DIV: 6, Op.SQRT: 6, Op.FRACTION: 1}


class Steering:
    """After `samples`, `is_impossible` says that no call in the oracle's domain meets the goal."""

    def __init__(self, maker: Maker, goal: Goal) -> None:
        self.maker, self.goal = maker, goal
        self.configuration = maker.configuration
        self.program, self.graph = self.configuration.program, self.configuration.program.graph
        self.formulas = Formulas(self.program)
        self.known: dict[NodeId, Term] = {}
        self.is_impossible = False
        self.is_doubtful = goal.could_hide_a_case(self.graph)
        self.queries = 0
        self.roots = [goal.node, *(condition for condition, _ in sorted(goal.path))]

    def samples(self) -> Iterator[Sample]:
        """First one that meets the goal. Then, if z3 finds one, one in which that changes what the stage stores."""
        draw = self.maker.sampler.valid(BATCH_SIZE, typical=False, match=True)
        if draw is None or not self._is_tractable(self.roots):
            return
        aims = self._aims()
        answer, _ = self._solve(aims)
        self.is_impossible = answer == z3.unsat
        if self.is_impossible:
            return
        aims += self._valid_call()
        yield from self._realised(aims, draw)
        is_settled = self.is_impossible or self.graph.open_loops[self.goal.node]
        if not is_settled and self._is_tractable(self.program.stages[self.goal.stage].values, share=0.5):
            yield from self._realised([*aims, self._matters()], draw, proves=False)

    def _is_tractable(self, roots: list[NodeId], share: float = 1) -> bool:
        nodes = [self.graph.nodes[index] for index in self.graph.cone(roots)]
        work = sum(_FLOAT_WORK.get(node.op, 0) * (node.type - 1) ** 2 for node in nodes if node.type.is_float)
        return len(nodes) <= _MOST_NODES * share and work <= _MOST_FLOAT_WORK * share

    def _usual(self) -> Term:
        (value,) = self.formulas.terms([self.goal.node], self.known)
        if self.goal.kind is Kind.BRANCH:
            return self.formulas.number(self.goal.usual, value)
        return self.known[self.graph.nodes[self.goal.node].operands[self.goal.usual]]

    def _aims(self) -> list[Term]:
        value, *conditions = self.formulas.terms(self.roots, self.known)
        value, usual = aligned(value, self._usual())
        differs = z3.Or(z3.fpLT(value, usual), z3.fpGT(value, usual)) if z3.is_fp(value) else value != usual
        path = [term == holds for term, (_, holds) in zip(conditions, sorted(self.goal.path), strict=True)]
        stage = self.program.stages[self.goal.stage]
        y, x, height, width = aligned(
            *self.formulas.terms([self.program.y.id, self.program.x.id, *stage.sizes[:2]], self.known)
        )
        return [differs, *path, y < height, x < width]

    def _valid_call(self) -> list[Term]:
        conditions = self.maker.sampler.conditions
        return self.formulas.terms([each for each in conditions if self._is_tractable([each], 0.25)], self.known)

    def _matters(self) -> Term:
        values = self.program.stages[self.goal.stage].values
        stored = self.formulas.terms(values, self.known)
        follows = {self.goal.node}
        for index in self.graph.cone(values):
            if not follows.isdisjoint(self.graph.nodes[index].operands):
                follows.add(index)
        without = {index: term for index, term in self.known.items() if index not in follows}
        otherwise = self.formulas.terms(values, without | {self.goal.node: self._usual()})
        return z3.Or([z3.Not(is_equal(a, b)) for a, b in zip(stored, otherwise, strict=True)])

    def _realised(self, aims: list[Term], draw: Draw, proves: bool = True) -> Iterator[Sample]:
        """Params that the goal does not depend on keep ordinary values, if they can."""
        sides = self._sides()
        free = set(self.program.arguments_of(self.roots))
        kept = [
            term == self.formulas.number(self.configuration.converted(draw.params)[name][place].item(), term)
            for (name, place), term in self.formulas.params.items()
            if name not in free
        ]
        attempts = [(kept, _AREA_BITS[0])] * bool(kept) + [([], bits) for bits in _AREA_BITS[: 2 + self.is_doubtful]]
        for pins, bits in attempts:
            answer, model = self._solve([*aims, *pins, *(_within(height, width, bits) for height, width in sides)])
            if answer == z3.sat:
                yield self._sample(model, draw)
            if answer != z3.unsat:
                return
        self.is_impossible = proves and self._solve(aims)[0] == z3.unsat

    def _sides(self) -> list[list[Term]]:
        buffers = [*self.configuration.inputs, *self.program.buffers.values()]
        pairs = dict.fromkeys([*((each.height, each.width) for each in buffers), *self.program.image_sizes])
        return [self.formulas.terms(list(pair), self.known) for pair in pairs if self._is_tractable(list(pair), 0.1)]

    def _domain(self) -> Iterator[Term]:
        definition, limit = self.configuration.spec.definition, largest_trusted_pixel(self.configuration)
        if limit is not None and not (definition.oracle and definition.oracle.call and definition.oracle.reference):
            floats = (read.value for read in self.formulas.reads if z3.is_fp(read.value))
            yield from (z3.fpLEQ(z3.fpAbs(each), self.formulas.number(limit, each)) for each in floats)
        if definition.domain and definition.domain.max_size:
            sides = [
                self.known[each]
                for each in (self.configuration.output.height, self.configuration.output.width)
                if each in self.known
            ]
            yield from (_at_most(side, definition.domain.max_size) for side in (*self.formulas.sizes.values(), *sides))

    def _solve(self, aims: list[Term]) -> tuple[Any, Any]:
        self.queries += 1
        solver = z3.Solver()
        solver.set("rlimit", _STEPS if self.is_doubtful else _STEPS_FOR_A_SAFEGUARD)
        solver.add(*self.formulas.facts, *self._domain(), *aims)
        answer = solver.check()
        return answer, solver.model() if answer == z3.sat else None

    def _sample(self, model: Any, draw: Draw) -> Sample:
        names = list(self.configuration.spec.definition.inputs)
        sizes = [
            (
                _value(model, self.formulas.sizes[symbol_name(name, "height")]),
                _value(model, self.formulas.sizes[symbol_name(name, "width")]),
            )
            for name in names
        ]
        params = {name: np.array(value, object) for name, value in draw.params.items()}
        for (name, place), term in self.formulas.params.items():
            params[name].flat[place] = _value(model, term)
        for name in self.maker.sampler.rows:
            self._fill_rows(model, name, params)
        listed = {name: values.tolist() for name, values in params.items()}
        sample = self.maker.sample("steered", replace(draw, sizes=sizes, params=listed), "random")
        for read in (each for each in self.formulas.reads if each.name in names):
            image, row, column = (
                sample.images[names.index(read.name)],
                _value(model, read.row),
                _value(model, read.column),
            )
            if 0 <= row < image.shape[0] and 0 <= column < image.shape[1]:
                image[row, column, read.channel] = saturate(
                    np.array(_value(model, read.value)), dtype_named(image.dtype.name)
                )
        return sample

    def _fill_rows(self, model: Any, name: str, params: dict[str, Any]) -> None:
        """A param with any number of rows is read as an image is."""
        slot = self.program.params[name]
        count = self.formulas.sizes.get(symbol_name(name, "rows"))
        rows = len(params[name]) if count is None else min(_value(model, count), _MOST_ROWS)
        params[name] = np.resize(params[name], (rows, *slot.shape[1:]))
        for read in (each for each in self.formulas.reads if each.name == name):
            place = _value(model, read.row) * slot.shape[-1] * (len(slot.shape) > 1) + _value(model, read.column)
            if 0 <= place < params[name].size:
                params[name].flat[place] = min(max(_value(model, read.value), slot.bounds[0]), slot.bounds[1])


def _at_most(term: Term, limit: int) -> Term:
    return z3.SignExt(32, term) <= limit


def _within(height: Term, width: Term, bits: int) -> Term:
    """A bound on the area that needs no multiplication."""
    shares = range(max(bits - _MOST_SIDE_BITS, 0), min(bits, _MOST_SIDE_BITS) + 1)
    return z3.Or([z3.And(_at_most(height, 1 << share), _at_most(width, 1 << bits - share)) for share in shares])


def _value(model: Any, term: Term) -> Any:
    value = model.eval(term, model_completion=True)
    if z3.is_bool(term):
        return z3.is_true(value)
    if z3.is_bv(term):
        return value.as_signed_long()
    if value.isNaN():
        return float("nan")
    bits, size = z3.simplify(z3.fpToIEEEBV(value)).as_long(), (term.ebits() + term.sbits()) // 8
    return np.array(bits, f"u{size}").view(f"f{size}").item()
