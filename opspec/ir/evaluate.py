"""The NumPy evaluator. It defines what a program means; every other back end must give its bits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.ir import arithmetic
from opspec.ir.graph import NO_LOOPS, Graph
from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.program import Kind, Program, Stage

_VALUES_IN_MEMORY = 2**23

Watch = Callable[[Mapping[NodeId, Array], frozenset[NodeId]], None]
"""Is shown the values of each run of positions, and of each turn inside the given loops."""


@dataclass
class Environment:
    """What the leaves stand for.

    A param's last axis holds its elements; an axis before that one holds samples, as a symbol's only axis does.
    """

    symbols: Mapping[str, Array]
    params: Mapping[str, Array]
    images: dict[str, Array] = field(default_factory=dict)  # HWC


class Evaluator:
    def __init__(self, graph: Graph, environment: Environment, watch: Watch | None = None) -> None:
        self.graph, self.environment, self.watch = graph, environment, watch
        self.known: dict[NodeId, Array] = {}

    def values(self, roots: Sequence[NodeId], given: Mapping[NodeId, Array] | None = None) -> list[Array]:
        """Evaluate the roots. What does not depend on `given` variables is remembered for the next call."""
        values = {**self.known, **given} if given else self.known
        with np.errstate(all="ignore"):
            order = self._order(roots, values, NO_LOOPS)
            self._fill(order, values, NO_LOOPS)
        if given:
            self.known.update((index, values[index]) for index in order if not self.graph.varies[index])
        return [values[root] for root in roots]

    def _order(self, roots: Sequence[NodeId], values: dict[NodeId, Array], loops: frozenset[NodeId]) -> list[NodeId]:
        return [index for index in self.graph.cone(roots, values) if self.graph.open_loops[index] <= loops]

    def _fill(self, order: list[NodeId], values: dict[NodeId, Array], loops: frozenset[NodeId]) -> None:
        for index in order:
            node = self.graph.nodes[index]
            if plain := arithmetic.PLAIN.get(node.op):  # most of a call's prologue, so it comes first
                values[index] = plain(*map(values.__getitem__, node.operands))
            elif node.op in FOLDS:
                values[index] = self._fold(node, values, loops)
            else:
                values[index] = self._compute(node, [values[operand] for operand in node.operands])
        if self.watch:
            self.watch(values, loops)

    def _compute(self, node: Node, operands: list[Array]) -> Array:
        if node.op is Op.LOAD:
            plane = self.environment.images[node.name][:, :, node.number]
            return np.asarray(plane[operands[0], operands[1]]).astype(arithmetic.NUMPY_TYPES[node.type])
        if node.op is Op.SYMBOL:
            return self.environment.symbols[node.name]
        if node.op is Op.PARAM:
            elements = self.environment.params[node.name]
            picked = elements[operands[0]] if elements.ndim == 1 else elements[np.arange(len(elements)), operands[0]]
            return np.asarray(picked).astype(arithmetic.NUMPY_TYPES[node.type])
        return arithmetic.apply(node, operands)

    def _fold(self, node: Node, values: dict[NodeId, Array], loops: frozenset[NodeId]) -> Array:
        counter, initial, *terms = node.operands
        begin, end = (values[bound] for bound in self.graph.nodes[counter].operands)
        combine = Node(FOLDS[node.op], node.type)
        inner = {**values, counter: begin}
        order = self._order(terms, inner, loops | {counter})
        result = values[initial]
        # Positions whose loop has ended, or is empty, take a turn that is in range, and discard it.
        idle = np.maximum(np.minimum(begin, end - 1), int(self.graph.ranges[counter].low))
        for turn in range(int(np.max(end - begin, initial=0))):
            running = begin + turn < end
            inner[counter] = np.where(running, begin + turn, idle)
            self._fill(order, inner, loops | {counter})
            combined = result
            for term in terms:
                combined = arithmetic.apply(combine, (combined, inner[term]))
            result = np.where(running, combined, result)
        return result


def run_program(program: Program, environment: Environment, watch: Watch | None = None) -> None:
    """Run every stage on one sample. Buffers that the environment lacks are added to it."""
    evaluator = Evaluator(program.graph, environment, watch)
    for stage in program.stages:
        for name in stage.stores.keys() - environment.images.keys():
            buffer = program.buffers[name]
            shape = [*map(int, evaluator.values([buffer.height, buffer.width])), buffer.channels]
            environment.images[name] = np.zeros(shape, dtype_named(buffer.dtype).numpy)
        _run_stage(program, stage, evaluator)


def _run_stage(program: Program, stage: Stage, evaluator: Evaluator) -> None:
    height, width = map(int, evaluator.values([stage.height, stage.width]))
    positions = max(_VALUES_IN_MEMORY // len(program.graph.cone(stage.values)), 1024)
    chunk_width = min(width, positions)
    chunk_height = positions // chunk_width
    for top in range(0, height, chunk_height):
        for left in range(0, width, chunk_width):
            rows = slice(top, min(top + chunk_height, height))
            columns = slice(left, min(left + chunk_width, width))
            _run_chunk(program, stage, evaluator, rows, columns)
    if stage.kind is Kind.SCAN:
        for name in stage.stores:
            table = evaluator.environment.images[name]
            table[...] = np.cumsum(table, axis=1, dtype=np.int64)


def _run_chunk(program: Program, stage: Stage, evaluator: Evaluator, rows: slice, columns: slice) -> None:
    y, x = np.ogrid[rows, columns]
    computed = dict(zip(stage.values, evaluator.values(stage.values, {program.y.id: y, program.x.id: x}), strict=True))
    for name, values in stage.stores.items():
        target = evaluator.environment.images[name]
        for channel, value in enumerate(values):
            if not stage.bins:
                target[rows, columns, channel] = computed[value]
                continue
            width, tile_height, tile_width = evaluator.values([stage.width, *stage.tile])
            tile = y // tile_height * (width // tile_width) + x // tile_width
            tile, bins, amounts = np.broadcast_arrays(tile, computed[stage.bins[channel]], computed[value])
            combine = np.add if stage.kind is Kind.SUM else np.maximum
            combine.at(target[:, :, channel], (tile, bins), amounts)
