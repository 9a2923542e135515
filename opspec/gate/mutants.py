"""Wrong versions of a program, to learn whether the cases and the tolerance would notice them."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from opspec.cases.configuration import Configuration
from opspec.ir.expr import Builder
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import COLUMNS, ROWS, Node, NodeId, Op, Type
from opspec.ir.program import Kind, Program, Stage
from opspec.lang.lower import lower

_CHANNELS = 2  # the axis after ROWS and COLUMNS
_OTHER_OPERATOR = {
    Op.ADD: Op.SUB,
    Op.SUB: Op.ADD,
    Op.MUL: Op.ADD,
    Op.DIV: Op.MUL,
    Op.FLOOR_DIV: Op.MOD,
    Op.MOD: Op.FLOOR_DIV,
    Op.SHIFT_LEFT: Op.SHIFT_RIGHT,
    Op.AND: Op.OR,
    Op.OR: Op.AND,
    Op.XOR: Op.OR,
    Op.MIN: Op.MAX,
    Op.MAX: Op.MIN,
    Op.LESS: Op.LESS_EQUAL,
    Op.LESS_EQUAL: Op.LESS,
    Op.EQUAL: Op.LESS,
}
_OTHER_ROUNDING = {Op.ROUND: Op.FLOOR, Op.FLOOR: Op.ROUND, Op.CEIL: Op.FLOOR, Op.TRUNC: Op.ROUND}


@dataclass(frozen=True)
class Mutant:
    """A `gross` one is so wrong that no tolerance should let it through."""

    description: str
    program: Program
    gross: bool = False


def mutants(configuration: Configuration, count: int, rng: np.random.Generator) -> Iterator[Mutant]:
    """The gross ones, then each kind of small change in turn."""
    # Not the cached program: mutants add to its graph.
    program = lower.__wrapped__(configuration.links, *configuration.pixel_type, (), configuration.costs)
    gross = list(_gross(program, configuration))
    yield from gross
    kinds: dict[str, list[tuple[str, NodeId, int]]] = {}
    graph = program.graph
    values = [value for stage in program.stages for value in stage.values]
    # A wrong bound could make a loop run for hours.
    bounds = set(graph.cone(bound for counter in graph.find(values, Op.INDEX) for bound in counter.operands))
    for index in graph.cone(values, known=bounds):
        for kind, choice in _sites(graph, graph.nodes[index]):
            kinds.setdefault(kind, []).append((kind, index, choice))
    shuffled = [[sites[i] for i in rng.permutation(len(sites))] for sites in kinds.values()]
    chosen = [site for turn in zip_longest(*shuffled) for site in turn if site][: count - len(gross)]
    for kind, index, choice in chosen:
        try:
            changed = {index: _changed(program, kind, graph.nodes[index], choice)}
            stages = [stage.with_values(graph.substitute(stage.values, changed)) for stage in program.stages]
        except IntegerOverflow:
            continue  # the compiler would have refused it
        place = f" in `{graph.labels[index]}`" if index in graph.labels else ""
        yield Mutant(f"{kind} of {graph.nodes[index].op.name.lower()}{place}", _with_stages(program, stages))


def _with_stages(program: Program, stages: list[Stage]) -> Program:
    mutant = copy(program)
    mutant.stages = stages
    return mutant


def _gross(program: Program, configuration: Configuration) -> Iterator[Mutant]:
    graph, output = program.graph, program.buffers[program.outputs[configuration.result]]
    source = program.buffers[configuration.spec.first_input]
    row = graph.border("replicate", program.y, graph[source.height], ROWS)
    pixel = program.load(source, row, graph.border("replicate", program.x, graph[source.width], COLUMNS))
    if source.is_open and not output.is_open:
        pixel = (graph[graph.substitute([pixel[0].id], {program.channel.id: graph.number(0)})[0]],)
    for description, values in (("a constant output", [graph.convert(0)]), ("the identity", pixel)):
        stored = tuple(graph.stored(values[c % len(values)], output.dtype).id for c in range(output.channels or 1))
        stage = Stage(Kind.MAP, output.height, output.width, {output.name: stored})
        yield Mutant(description, _with_stages(program, [stage]), gross=True)

    def darker(stage: Stage) -> Stage:
        values = tuple(graph.stored(graph[each] * 0.9, output.dtype).id for each in stage.stores.get(output.name, ()))
        return replace(stage, stores={**stage.stores, output.name: values}) if values else stage

    yield Mutant("an output a tenth too dark", _with_stages(program, list(map(darker, program.stages))), gross=True)


def _sites(graph: Builder, node: Node) -> Iterator[tuple[str, int]]:
    if node.op in _OTHER_OPERATOR:
        yield "operator", 0
    if node.op in _OTHER_ROUNDING or node.op in (Op.FLOOR_DIV, Op.SHIFT_RIGHT):
        yield "rounding", 0
    if node.op is Op.LOAD:
        yield from (("index", axis) for axis in (ROWS, COLUMNS, _CHANNELS))
    if node.op is Op.RANK:
        yield "index", 0
    if node.op in _OTHER_OPERATOR or node.op in (Op.SELECT, Op.FMA, Op.SHIFT_RIGHT):
        for place, index in enumerate(node.operands):
            if graph.nodes[index].op is Op.CONST and graph.nodes[index].type is not Type.BOOL:
                yield "constant", place


def _changed(program: Program, kind: str, node: Node, choice: int) -> NodeId:
    graph = program.graph
    if kind == "operator":
        return graph.make(node._replace(op=_OTHER_OPERATOR[node.op]))
    if kind == "rounding":
        return _rounded_otherwise(graph, node)
    if kind == "constant":
        old = graph.nodes[node.operands[choice]]
        value = old.constant * 1.125 + 0.125 if old.type.is_float else old.number + 1
        return _with_operand(graph, node, choice, graph.number(value, old.type))
    return _with_next_index(program, node, choice)


def _rounded_otherwise(graph: Builder, node: Node) -> NodeId:
    if node.op in _OTHER_ROUNDING:
        return graph.make(node._replace(op=_OTHER_ROUNDING[node.op]))
    negated = -graph[node.operands[0]]  # negating before and after rounds up instead of down
    return (-graph[_with_operand(graph, node, 0, negated.id)]).id


def _with_next_index(program: Program, node: Node, axis: int) -> NodeId:
    graph = program.graph
    if node.op is Op.RANK:
        return graph.make(node._replace(number=(node.number + 1) % len(node.operands)))
    buffer = program.buffers[node.name]
    if axis == _CHANNELS and buffer.is_open:
        return _with_operand(graph, node, 2, ((graph[node.operands[2]] + 1) % program.channel_count).id)
    if axis == _CHANNELS:
        return graph.make(node._replace(number=(node.number + 1) % buffer.channels))
    size = graph[buffer.height if axis == ROWS else buffer.width]
    moved = graph.border("replicate", graph[node.operands[axis]] + 1, size, axis)
    return _with_operand(graph, node, axis, moved.id)


def _with_operand(graph: Builder, node: Node, place: int, operand: NodeId) -> NodeId:
    operands = list(node.operands)
    operands[place] = operand
    return graph.make(node.with_operands(tuple(operands)))
