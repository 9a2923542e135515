"""Fusion: computing a stage's pixels where they are read, so that they never reach memory."""

from collections import defaultdict
from dataclasses import dataclass, replace

from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.passes.costs import Costs
from opspec.ir.program import Kind, Program, Role, Stage

# A producer that reads this few positions (a colour conversion, a crop) is cheaper to repeat than to store.
_CHEAP_READS = 3
_FREE_NODES, _MOST_AFTER_A_WINDOW, _MOST_WITH_LOOKUPS = 2, 12, 20  # for each channel
_NEVER_FREE = Op.PARAM, Op.PICK, Op.SELECT  # two pixels cannot share a register through these
_STATEMENTS_PER_SORTED_ITEM = 8
MAX_STATEMENTS = 3000


@dataclass(frozen=True)
class _Survey:
    """A stage, with what one walk over its values finds. Walking again for each question is slow on long chains."""

    stage: Stage
    cone: frozenset[NodeId]
    loads: list[Node]
    folds: list[Node]
    size: int

    @classmethod
    def of(cls, program: Program, stage: Stage, inlined: "_Survey | None" = None) -> "_Survey":
        """If the stage holds the whole of an `inlined` one unchanged, only the rest is walked."""
        graph = program.graph
        known = inlined or cls(stage, frozenset(), [], [], 0)
        cone = graph.cone(stage.values, known.cone)
        nodes = [graph.nodes[index] for index in cone]
        reached = {*stage.values, *(operand for node in nodes for operand in node.operands)}
        if not reached.issuperset(known.stage.values):
            return cls.of(program, stage)
        varying = (graph.nodes[index] for index in cone if graph.varies[index])
        return cls(
            stage,
            cone=known.cone.union(cone),
            loads=known.loads + [node for node in nodes if node.op is Op.LOAD],
            folds=known.folds + [node for node in nodes if node.op in FOLDS],
            size=known.size + sum(map(_statements, varying)),
        )

    def positions(self, name: str) -> set[tuple[NodeId, ...]]:
        return {load.operands[:2] for load in self.loads if load.name == name}


def _statements(node: Node) -> int:
    return _STATEMENTS_PER_SORTED_ITEM * len(node.operands) if node.op is Op.RANK else 1


class _Dataflow:
    """The stages by their place in the program, and which of them write and read each buffer."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.surveys: dict[int, _Survey] = {}
        self.writers: dict[str, int] = {}
        self.readers: defaultdict[str, set[int]] = defaultdict(set)
        for place, stage in enumerate(program.stages):
            self.put(place, stage)

    def put(self, place: int, stage: Stage, inlined: _Survey | None = None) -> None:
        self.surveys[place] = _Survey.of(self.program, stage, inlined)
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
    for name in (each for each in intermediates if each not in taken):
        producer = flow.surveys[flow.writers[name]]
        consumers = {place: flow.surveys[place] for place in sorted(flow.readers[name])}
        must_inline = bool(forced) and not forced.isdisjoint(program.arguments_of(producer.stage.sizes))
        stores = producer.stage.stores
        kept = {key: values for key, values in stores.items() if program.buffers[key].role is Role.OUTPUT}
        if kept:
            if not _can_share_kernel(program, producer, list(consumers.values()), name):
                continue
        elif (not must_inline and _is_shared_by_branches(program, producer, list(consumers.values()))) or not all(
            _is_worth_inlining(program, producer, each, name, must_inline, costs) for each in consumers.values()
        ):
            continue
        flow.remove(flow.writers[name])
        for place, consumer in consumers.items():
            fused = _inline(program, stores[name], consumer.stage, name)
            # Each stage has lost its idle borders already, and only a move makes new ones.
            if not _is_in_place(program, producer, consumer, name):
                fused = program.without_idle_borders(fused)
            flow.remove(place)
            flow.put(place, replace(fused, stores={**fused.stores, **kept}), producer)
    program.stages = [flow.surveys[place].stage for place in sorted(flow.surveys)]
    _drop_unused(program)


def _is_shared_by_branches(program: Program, producer: _Survey, consumers: list[_Survey]) -> bool:
    """A copy in each branch would make the code grow with the product of successive switches."""
    has_branches = len(consumers) > 1 and any(each.stage.when != producer.stage.when for each in consumers)
    return has_branches and bool(_work(program, producer))


def _is_in_place(program: Program, producer: _Survey, consumer: _Survey, name: str) -> bool:
    """Whether the consumer visits exactly the producer's positions, and reads the image only at each."""
    at_own_position = consumer.positions(name) == {(program.y.id, program.x.id)}
    return at_own_position and consumer.stage.sizes == producer.stage.sizes


def _can_share_kernel(program: Program, producer: _Survey, consumers: list[_Survey], name: str) -> bool:
    """A stage that also writes a tap can only join one that visits exactly its positions."""
    if len(consumers) != 1 or consumers[0].stage.kind is not Kind.MAP:
        return False
    if consumers[0].stage.when != producer.stage.when or program.is_open(producer.stage):
        return False
    if program.is_open(consumers[0].stage):
        return False
    return _is_in_place(program, producer, consumers[0], name) and producer.size + consumers[0].size <= MAX_STATEMENTS


def _is_worth_inlining(
    program: Program, producer: _Survey, consumer: _Survey, name: str, must_inline: bool, costs: Costs
) -> bool:
    graph = program.graph
    positions = consumer.positions(name)
    read_in_loop = any(graph.open_loops[index] for position in positions for index in position)
    has_loop = any(graph.varies[term] for fold in producer.folds for term in fold.operands)
    is_looped_over = any(graph.open_loops[load.operands[-1]] for load in consumer.loads if load.name == name)
    if (read_in_loop or is_looped_over) and producer.folds:
        return False  # the two loops' counters could be the same node
    if must_inline:
        return True
    if len(positions) * producer.size + consumer.size > MAX_STATEMENTS:
        return False
    if len(positions) == 1 and not read_in_loop:
        # A window's pixels share their loads only where the consumer keeps them side by side.
        if not _is_a_window(program, producer.loads):
            return True
        # Heavy work after a window would run in the window's tiles, of which few are in flight.
        is_heavy = costs.repeats_arithmetic and consumer.size > _MOST_AFTER_A_WINDOW * len(producer.stage.values)
        return _is_in_place(program, producer, consumer, name) and not is_heavy
    if _is_a_window(program, [load for load in consumer.loads if load.name == name]):
        return _is_almost_free(program, producer)
    if not costs.repeats_arithmetic and _work(program, producer) and not _is_almost_free(program, producer):
        return False
    looks_up = any(program.buffers[load.name].is_table for load in producer.loads)
    if looks_up and producer.size > _MOST_WITH_LOOKUPS * len(producer.stage.values):
        return False
    reads = {load.operands[:2] for load in producer.loads if graph.varies[load.operands[1]]}
    return not has_loop and len(reads) <= _CHEAP_READS


def _is_a_window(program: Program, loads: list[Node]) -> bool:
    """Whether there are several reads at fixed offsets from the pixel's own position."""
    graph, own = program.graph, (program.y.id, program.x.id)

    def base(index: NodeId) -> NodeId:
        found = graph.split_position(index)[0]
        is_swept = graph.open_loops[found] and graph.nodes[found].op is Op.ADD
        moving = [each for each in graph.nodes[found].operands if graph.varies[each]]
        return moving[0] if is_swept and len(moving) == 1 else found

    positions = {load.operands[:2] for load in loads if tuple(map(base, load.operands[:2])) == own}
    return len(positions) > _CHEAP_READS or any(graph.open_loops[index] for each in positions for index in each)


def _work(program: Program, producer: _Survey) -> list[NodeId]:
    """Its operations on pixels, as opposed to positions."""
    graph = program.graph
    return [index for index in producer.cone if graph.reads[index] and graph.nodes[index].op is not Op.LOAD]


def _is_almost_free(program: Program, producer: _Survey) -> bool:
    """A window repeats its producer for each row and column around a tile, and in wider types than a load gives."""
    graph, values = program.graph, producer.stage.values
    work = _work(program, producer)
    return (
        program.is_pointwise(producer.stage)
        and len(work) <= _FREE_NODES * len(values)
        and not any(graph.nodes[index].type.is_float or graph.nodes[index].op in _NEVER_FREE for index in work)
    )


def _inline(program: Program, pixel: tuple[NodeId, ...], consumer: Stage, name: str) -> Stage:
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
