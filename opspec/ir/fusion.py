"""Fusion: computing a stage's pixels where they are read, so that they never reach memory."""

from dataclasses import replace

from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.program import Kind, Program, Role, Stage

# A producer that reads this few positions (a colour conversion, a crop) is cheaper to repeat than to store.
_CHEAP_READS = 3
_STATEMENTS_PER_SORTED_ITEM = 8
MAX_STATEMENTS = 3000


def fuse_stages(program: Program, intermediates: list[str], forced: frozenset[str] = frozenset()) -> None:
    """Inline each intermediate image, in order, unless storing it costs less. Then drop what nothing reads.

    One whose size depends on a `forced` param is inlined regardless: nobody knows how much memory it would need.
    """
    for name in intermediates:
        producer = next(stage for stage in program.stages if name in stage.stores)
        consumers = [stage for stage in program.stages if any(load.name == name for load in program.loads(stage))]
        must_inline = not forced.isdisjoint(program.arguments_of(producer.sizes))
        kept = {key: values for key, values in producer.stores.items() if program.buffers[key].role is Role.OUTPUT}
        if kept:
            if not _can_share_kernel(program, producer, consumers, name):
                continue
        elif not all(_is_worth_inlining(program, producer, consumer, name, must_inline) for consumer in consumers):
            continue
        stages = []
        for stage in program.stages:
            if any(stage is consumer for consumer in consumers):
                fused = _inline(program, producer.stores[name], stage, name)
                stages.append(replace(fused, stores={**fused.stores, **kept}))
            elif stage is not producer:
                stages.append(stage)
        program.stages = stages
    _drop_unused(program)


def _positions(program: Program, stage: Stage, name: str) -> set[tuple[NodeId, ...]]:
    return {load.operands for load in program.loads(stage) if load.name == name}


def _size(program: Program, stage: Stage) -> int:
    graph = program.graph
    nodes = [graph.nodes[index] for index in graph.cone(stage.values) if graph.varies[index]]
    return sum(_STATEMENTS_PER_SORTED_ITEM * len(node.operands) if node.op is Op.RANK else 1 for node in nodes)


def _can_share_kernel(program: Program, producer: Stage, consumers: list[Stage], name: str) -> bool:
    """A stage that also writes a tap can only join one that visits exactly its positions."""
    if len(consumers) != 1 or consumers[0].kind is not Kind.MAP or consumers[0].sizes != producer.sizes:
        return False
    later_readers = [s for s in program.stages if any(load.name in producer.stores for load in program.loads(s))]
    at_own_position = _positions(program, consumers[0], name) == {(program.y.id, program.x.id)}
    fits = _size(program, producer) + _size(program, consumers[0]) <= MAX_STATEMENTS
    return at_own_position and fits and len(later_readers) == 1


def _is_worth_inlining(program: Program, producer: Stage, consumer: Stage, name: str, must_inline: bool) -> bool:
    graph = program.graph
    positions = _positions(program, consumer, name)
    read_in_loop = any(graph.open_loops[index] for position in positions for index in position)
    has_loop = any(graph.varies[term] for fold in graph.find(producer.values, *FOLDS) for term in fold.operands)
    if read_in_loop and graph.find(producer.values, *FOLDS):
        return False  # the two loops' counters could be the same node
    if must_inline:
        return True
    if len(positions) * _size(program, producer) + _size(program, consumer) > MAX_STATEMENTS:
        return False
    if len(positions) == 1 and not read_in_loop:
        return True
    reads = {load.operands for load in program.loads(producer) if graph.varies[load.operands[1]]}
    return not has_loop and len(reads) <= _CHEAP_READS


def _inline(program: Program, pixel: tuple[NodeId, ...], consumer: Stage, name: str) -> Stage:
    pixels: dict[tuple[NodeId, ...], list[NodeId]] = {}

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.LOAD or node.name != name:
            return None
        if node.operands not in pixels:
            row, column = node.operands
            pixels[node.operands] = program.graph.substitute(pixel, {program.y.id: row, program.x.id: column})
        return pixels[node.operands][node.number]

    return program.without_idle_borders(consumer.with_values(program.graph.rewrite(consumer.values, rule)))


def _drop_unused(program: Program) -> None:
    needed = set(program.outputs)
    stages: list[Stage] = []
    for stage in reversed(program.stages):
        stores = {name: values for name, values in stage.stores.items() if name in needed}
        if stores:
            stages.insert(0, replace(stage, stores=stores))
            needed.update(load.name for load in program.loads(stages[0]))
    program.stages = stages
    program.buffers = {name: b for name, b in program.buffers.items() if name in needed or b.role is Role.INPUT}
