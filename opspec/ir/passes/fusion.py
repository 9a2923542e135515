"""Fusion: computing a stage's pixels where they are read, so that they never reach memory."""

from collections import defaultdict
from dataclasses import replace

from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.passes.costs import Costs
from opspec.ir.passes.fusion_costs import (
    Survey,
    can_share_kernel,
    depends_on_sizes,
    is_cheaper_fused,
    is_in_place,
    is_shared_by_branches,
    is_worth_inlining,
)
from opspec.ir.program import Kind, Program, Role, Stage


class _Dataflow:
    """The stages by their place in the program, and which of them write and read each buffer."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.surveys: dict[int, Survey] = {}
        self.writers: dict[str, int] = {}
        self.readers: defaultdict[str, set[int]] = defaultdict(set)
        for place, stage in enumerate(program.stages):
            self.put(place, stage)

    def put(self, place: int, stage: Stage, within: Survey | None = None) -> None:
        self.surveys[place] = Survey.of(self.program, stage, within)
        self.writers.update(dict.fromkeys(stage.stores, place))
        for load in self.surveys[place].loads:
            self.readers[load.name].add(place)

    def remove(self, place: int) -> None:
        for load in self.surveys.pop(place).loads:
            self.readers[load.name].discard(place)


def fuse_stages(program: Program, intermediates: list[str], forced: frozenset[str], costs: Costs) -> None:
    """Inline each intermediate image, in order, unless storing it costs less. Then drop what nothing reads.

    One whose size depends on a `forced` param is inlined regardless: nobody knows how much memory it would need.
    """
    flow = _Dataflow(program)
    taken = {take.source for take in program.takes.values()}
    undecided = []
    for name in (each for each in intermediates if each not in taken):
        producer = flow.surveys[flow.writers[name]]
        consumers = {place: flow.surveys[place] for place in sorted(flow.readers[name])}
        must_inline = bool(forced) and not forced.isdisjoint(program.arguments_of(producer.stage.sizes))
        stores, can_wait = producer.stage.stores, costs.follows_sizes and not must_inline
        kept = {key: values for key, values in stores.items() if program.buffers[key].role is Role.OUTPUT}
        if kept:
            if not can_share_kernel(program, producer, list(consumers.values()), name):
                continue
        elif (not must_inline and is_shared_by_branches(program, producer, list(consumers.values()))) or not all(
            is_worth_inlining(program, producer, each, name, must_inline, costs) for each in consumers.values()
        ):
            continue
        elif can_wait and any(depends_on_sizes(program, producer, each, name) for each in consumers.values()):
            undecided.append(name)
            continue
        flow.remove(flow.writers[name])
        for place, consumer in consumers.items():
            fused = inlined(program, stores[name], consumer.stage, name)
            # Each stage has lost its idle borders already, and only a move makes new ones.
            if not is_in_place(program, producer, consumer, name):
                fused = program.without_idle_borders(fused)
            flow.remove(place)
            flow.put(place, replace(fused, stores={**fused.stores, **kept}), producer)
    either_way = _left_to_calls(flow, undecided, forced, costs)
    program.stages = [stage for at in sorted(flow.surveys) for stage in either_way.get(at, [flow.surveys[at].stage])]
    _drop_unused(program)


def _left_to_calls(flow: _Dataflow, names: list[str], forced: frozenset[str], costs: Costs) -> dict[int, list[Stage]]:
    """The stages that take the place of each image's writer and reader: fused and not, under opposite conditions."""
    program, stages = flow.program, dict[int, list[Stage]]()
    for name in (each for each in names if len(flow.readers[each]) == 1):
        places = flow.writers[name], *flow.readers[name]
        producer, consumer = map(flow.surveys.__getitem__, places)
        writer, reader = producer.stage, consumer.stage
        is_plain = reader.kind is Kind.MAP and reader.when == writer.when and stages.keys().isdisjoint(places)
        has_known_size = forced.isdisjoint(program.arguments_of(reader.uniforms))
        if is_plain and has_known_size and is_worth_inlining(program, producer, consumer, name, False, costs):
            always = program.graph.convert(True) if reader.when is None else program.graph[reader.when]
            is_fused = is_cheaper_fused(program, producer, consumer, name)
            fused = program.without_idle_borders(inlined(program, writer.stores[name], reader, name))
            stages[places[0]] = _if_ever(writer, always & ~is_fused)
            stages[places[1]] = _if_ever(reader, always & ~is_fused) + _if_ever(fused, always & is_fused)
    return stages


def _if_ever(stage: Stage, condition: Expr) -> list[Stage]:
    when = None if condition.range.low else condition.id
    return [replace(stage, when=when, follows_sizes=when is not None)] if condition.range.high else []


def inlined(program: Program, pixel: tuple[NodeId, ...], consumer: Stage, name: str) -> Stage:
    """The consumer, computing the pixel wherever it read that buffer."""
    pixels: dict[tuple[NodeId, ...], list[NodeId]] = {}

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.LOAD or node.name != name:
            return None
        if node.operands not in pixels:
            position = [program.y.id, program.x.id, *([program.channel.id] if node.operands[2:] else [])]
            pixels[node.operands] = program.graph.substitute(pixel, dict(zip(position, node.operands, strict=True)))
        return pixels[node.operands][node.number]

    return consumer.with_values(program.graph.rewrite(consumer.values, rule))


def _drop_unused(program: Program) -> None:
    needed = {*program.outputs, *program.takes, *(take.source for take in program.takes.values())}
    stages: list[Stage] = []
    for stage in reversed(program.stages):
        stores = {name: values for name, values in stage.stores.items() if name in needed}
        if stores:
            stages.insert(0, replace(stage, stores=stores))
            needed |= program.sources(stages[0])
    program.stages = stages
    program.buffers = {name: b for name, b in program.buffers.items() if name in needed or b.role is Role.INPUT}
