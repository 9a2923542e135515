"""The NumPy evaluator. It defines what a program means; every other back end must give its bits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.ir import arithmetic
from opspec.ir.graph import NO_LOOPS, Graph
from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.program import Kind, Program, Role, Stage, Take, symbol_name

_SUMMED_AXES = {Kind.SCAN: (1,), Kind.INTEGRAL: (1, 0)}
_VALUES_IN_MEMORY = 2**23

Watch = Callable[[Mapping[NodeId, Array], frozenset[NodeId]], None]
"""Is shown the values of each run of positions, and of each turn inside the given loops."""


@dataclass
class Environment:
    """What the leaves stand for.

    A param's last axis holds its elements; an axis before that one holds samples, as a symbol's only axis does.
    """

    symbols: dict[str, Array]
    params: Mapping[str, Array]
    images: dict[str, Array] = field(default_factory=dict)  # HWC
    batches: Mapping[str, Sequence[Array]] = field(
        default_factory=dict
    )  # all the images of an input that is taken from


def symbols_of(shapes: Mapping[str, Sequence[Array | int]]) -> dict[str, Array]:
    """From each input's height, width and channels."""
    return {
        symbol_name(name, key): np.asarray(size)
        for name, shape in shapes.items()
        for key, size in zip(("height", "width", "channels"), shape, strict=True)
    }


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
            row, column, *channel = operands
            found = self.environment.images[node.name][row, column, channel[0] if channel else node.number]
            return np.asarray(found).astype(arithmetic.NUMPY_TYPES[node.type])
        if node.op is Op.SYMBOL:
            symbols = self.environment.symbols
            return symbols[node.name] if node.name in symbols else self.values([self.graph.lone_values[node.name]])[0]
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


def run_program(program: Program, environments: Sequence[Environment], watch: Watch | None = None) -> None:
    """Run every stage on each sample. Buffers that an environment lacks are added to it."""
    evaluators = [Evaluator(program.graph, each, watch) for each in environments]
    for name, take in program.takes.items():
        _measure_take(program, name, take, evaluators)
    for stage in program.stages:
        taken = program.sources(stage) & program.takes.keys() if program.takes else ()
        for evaluator in evaluators:
            if stage.when is not None and not evaluator.values([stage.when])[0]:
                continue
            images = evaluator.environment.images
            images |= {name: _taken(program.takes[name], evaluator, evaluators) for name in taken}
            for name in stage.stores.keys() - images.keys():
                buffer = program.buffers[name]
                channels = buffer.channels or int(evaluator.values([program.channel_count.id])[0])
                shape = [*map(int, evaluator.values([buffer.height, buffer.width])), channels]
                images[name] = np.zeros(shape, dtype_named(buffer.dtype).numpy)
            _run_stage(program, stage, evaluator)


def _index(take: Take, evaluator: Evaluator, count: int) -> int:
    return min(max(int(evaluator.values([take.index])[0]), 0), count - 1)


def _taken(take: Take, evaluator: Evaluator, evaluators: list[Evaluator]) -> Array:
    if given := evaluator.environment.batches.get(take.source):
        return given[_index(take, evaluator, len(given))]
    return evaluators[_index(take, evaluator, len(evaluators))].environment.images[take.source]


def _measure_take(program: Program, name: str, take: Take, evaluators: list[Evaluator]) -> None:
    source = program.buffers[take.source]
    for evaluator in evaluators:
        if source.role is Role.INPUT:
            sizes = list(map(np.asarray, _taken(take, evaluator, evaluators).shape[:2]))
        else:
            sizes = evaluators[_index(take, evaluator, len(evaluators))].values([source.height, source.width])
        evaluator.environment.symbols |= {symbol_name(name, "height"): sizes[0], symbol_name(name, "width"): sizes[1]}


def _run_stage(program: Program, stage: Stage, evaluator: Evaluator) -> None:
    height, width = map(int, evaluator.values([stage.height, stage.width]))
    depth = max(
        evaluator.environment.images[name].shape[2] if program.buffers[name].is_open else 1 for name in stage.stores
    )
    positions = max(_VALUES_IN_MEMORY // (len(program.graph.cone(stage.values)) * depth), 1024)
    chunk_width = 1 if stage.kind is Kind.RECURRENCE else min(width, positions)
    chunk_height = positions // chunk_width
    for top in range(0, height, chunk_height):
        for left in range(0, width, chunk_width):
            rows = slice(top, min(top + chunk_height, height))
            columns = slice(left, min(left + chunk_width, width))
            _run_chunk(program, stage, evaluator, rows, columns, depth)
    for axis in _SUMMED_AXES.get(stage.kind, ()):
        for name in stage.stores:
            table = evaluator.environment.images[name]
            table[...] = np.cumsum(table, axis=axis, dtype=np.int64)


def _run_chunk(program: Program, stage: Stage, evaluator: Evaluator, rows: slice, columns: slice, depth: int) -> None:
    y, x = np.ogrid[rows, columns]
    if depth > 1:
        position = {program.y.id: y[..., None], program.x.id: x[..., None], program.channel.id: np.arange(depth)}
        for name, values in stage.stores.items():
            evaluator.environment.images[name][rows, columns] = evaluator.values(values, position)[0]
        return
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
