"""Whether a step costs less where it is read, or stored."""

from dataclasses import dataclass

from opspec.dtypes import dtype_named
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, ROUNDINGS, Node, NodeId, Op, Type
from opspec.ir.passes.costs import Costs, instructions, lookups_by_value
from opspec.ir.passes.stored import SQUARES, is_for
from opspec.ir.program import Kind, Program, Stage
from opspec.ir.runs import sliding_sums

# A producer that reads this few positions (a colour conversion, a crop) is cheaper to repeat than to store.
_CHEAP_READS = 3
_FREE_NODES, _MOST_AFTER_A_WINDOW, _MOST_WITH_LOOKUPS = 2, 12, 20  # for each channel
_NEVER_FREE = Op.PARAM, Op.PICK, Op.SELECT  # two pixels cannot share a register through these
_STATEMENTS_PER_SORTED_ITEM = 8
_LARGEST_LIGHT_WINDOW, _LONGEST_SLID_ROW = 25, 7  # reads
_WIDEST_AFTER_SLIDING = 6  # bytes of a pixel: the few threads of a sliding sum store wider ones slowly
MAX_STATEMENTS = 3000

# In instructions, as fitted to the timings of catalogue pairs on a GPU.
_LEAST_COSTLY = 12  # for a pixel: a cheaper step was never slower fused
_OF_A_FILL = 5  # a choice between a read and a fill keeps neighbours' bytes from being taken together
_OF_A_ROUTINE = 20  # such as a random draw or a long division
_OF_A_CONVERSION = 3  # between integers and floats, with the unpacking or clamping beside it
_OF_A_READ_BYTE, _OF_A_STORED_BYTE = 3.5, 12.8
_OF_OWN_KERNEL = 1 / 8  # the share of a step's work that its traffic does not hide
_OF_A_LAUNCH, _OF_RECORDS = 150_000_000, 8_000_000  # what a GPU does while the host makes one, or a sample's
_READS_IN_LOOPS = 3  # of each pixel, by a resampler


@dataclass(frozen=True)
class Survey:
    """A stage, with what one walk over its values finds. Walking again for each question is slow on long chains."""

    stage: Stage
    cone: frozenset[NodeId]
    loads: list[Node]
    folds: list[Node]
    size: int

    @classmethod
    def of(cls, program: Program, stage: Stage, inlined: "Survey | None" = None) -> "Survey":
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


def is_shared_by_branches(program: Program, producer: Survey, consumers: list[Survey]) -> bool:
    """A copy in each branch would make the code grow with the product of successive switches."""
    has_branches = len(consumers) > 1 and any(each.stage.when != producer.stage.when for each in consumers)
    return has_branches and bool(_work(program, producer))


def is_in_place(program: Program, producer: Survey, consumer: Survey, name: str) -> bool:
    """Whether the consumer visits exactly the producer's positions, and reads the image only at each."""
    at_own_position = consumer.positions(name) == {(program.y.id, program.x.id)}
    return at_own_position and consumer.stage.sizes == producer.stage.sizes


def can_share_kernel(program: Program, producer: Survey, consumers: list[Survey], name: str) -> bool:
    """A stage that also writes a tap can only join one that visits exactly its positions."""
    if len(consumers) != 1 or consumers[0].stage.kind is not Kind.MAP:
        return False
    if consumers[0].stage.when != producer.stage.when or program.is_open(producer.stage):
        return False
    if program.is_open(consumers[0].stage):
        return False
    return is_in_place(program, producer, consumers[0], name) and producer.size + consumers[0].size <= MAX_STATEMENTS


def is_worth_inlining(
    program: Program, producer: Survey, consumer: Survey, name: str, must_inline: bool, costs: Costs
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
        is_running_sum = consumer.stage.kind in (Kind.SCAN, Kind.INTEGRAL)
        is_beside = is_in_place(program, producer, consumer, name) and not is_running_sum
        if _slides(program, producer) and _widest_pixel(program, consumer) > _WIDEST_AFTER_SLIDING:
            return False
        return is_beside and _suits_window_before(program, consumer, len(producer.stage.values), costs)
    if _is_a_window(program, [load for load in consumer.loads if load.name == name]):
        if _work(program, producer) and _wants_plain_pixels(program, consumer, positions):
            return False
        return _is_almost_free(program, producer) and (costs.repeats_arithmetic or _keeps_channels(program, producer))
    looks_up = any(program.buffers[load.name].is_table for load in producer.loads)
    is_work = looks_up or (_work(program, producer) and not _is_almost_free(program, producer))
    if is_work and not costs.repeats_arithmetic:
        return False
    if looks_up and producer.size > _MOST_WITH_LOOKUPS * len(producer.stage.values):
        return False
    if read_in_loop and _READS_IN_LOOPS * _instructions(program, producer) > _of_storing(program, producer, name):
        return False
    reads = {load.operands[:2] for load in producer.loads if graph.varies[load.operands[1]]}
    return not has_loop and len(reads) <= _CHEAP_READS


def _suits_window_before(program: Program, consumer: Survey, channels: int, costs: Costs) -> bool:
    """On a GPU it would run in the window's tiles, of which few are in flight. On the CPU, in the window's own loop."""
    graph = program.graph
    if not costs.repeats_arithmetic:
        return _is_almost_free(program, consumer) and _keeps_channels(program, consumer)
    has_routine = any(graph.varies[each] and instructions(graph, each) >= _OF_A_ROUTINE for each in consumer.cone)
    return consumer.size <= _MOST_AFTER_A_WINDOW * channels and not has_routine


def _slides(program: Program, window: Survey) -> bool:
    return bool(window.folds) and bool(sliding_sums(program.y, window.stage.values))


def _widest_pixel(program: Program, survey: Survey) -> int:
    buffers = map(program.buffers.__getitem__, survey.stage.stores)
    return max(buffer.channels * dtype_named(buffer.dtype).size for buffer in buffers)


def _wants_plain_pixels(program: Program, window: Survey, positions: set[tuple[NodeId, ...]]) -> bool:
    """A window that arithmetic limits, and not memory, takes stored bytes faster than computed ones."""
    graph, rows = program.graph, {row for row, _ in positions}
    if _slides(program, window):
        return len(positions) > _LONGEST_SLID_ROW
    if any(is_for(SQUARES, name) for name in window.stage.stores):
        return True
    sorts = any(graph.nodes[index].op is Op.RANK for index in window.cone)
    return sorts or _looks_up_taps(program, window) or (len(rows) > 1 and len(positions) > _LARGEST_LIGHT_WINDOW)


def _looks_up_taps(program: Program, window: Survey) -> bool:
    """As a bilateral filter does."""
    nodes = [program.graph.nodes[index] for index in window.cone]
    return lookups_by_value(program.graph, nodes, program.buffers) > max(map(len, window.stage.stores.values()))


def _keeps_channels(program: Program, survey: Survey) -> bool:
    """Each is made of the same channel of an image, so that the CPU can still loop over elements."""
    channels = (pair for values in survey.stage.stores.values() for pair in enumerate(values))
    is_own = all(load.number == channel for channel, value in channels for load in program.graph.find([value], Op.LOAD))
    return is_own and not any(program.buffers[load.name].is_table for load in survey.loads)


def depends_on_sizes(program: Program, producer: Survey, consumer: Survey, name: str) -> bool:
    """A costly step is worth inlining into a resize or a warp only in a call that is small or skips most pixels."""
    return len(consumer.positions(name)) > 1 and _instructions(program, producer) >= _LEAST_COSTLY


def is_cheaper_fused(program: Program, producer: Survey, consumer: Survey, name: str) -> Expr:
    """Whether a sample of a call is such a one."""
    graph = program.graph

    def area(stage: Stage) -> Expr:
        return graph.convert(graph[stage.height] * graph[stage.width], Type.F64)

    repeated = area(consumer.stage) * (len(consumer.positions(name)) * _instructions(program, producer))
    on_host = graph.convert(_OF_A_LAUNCH) // program.batch_size + _OF_RECORDS
    return (repeated <= area(producer.stage) * _of_storing(program, producer, name)) | (repeated <= on_host)


def _of_storing(program: Program, producer: Survey, name: str) -> float:
    """For each pixel: reading what it is made of, writing it, and reading that."""
    buffer, images = program.buffers[name], (program.buffers[load.name] for load in producer.loads)
    read = sum(dtype_named(image.dtype).size for image in images if not image.is_table)
    stored = len(producer.stage.values) * dtype_named(buffer.dtype).size
    return _OF_A_READ_BYTE * read + _OF_A_STORED_BYTE * stored + _OF_OWN_KERNEL * _instructions(program, producer)


def _instructions(program: Program, survey: Survey) -> int:
    """For one pixel, without what a whole row or column shares."""
    graph, total = program.graph, 0
    axes = {program.y.id: {"y"}, program.x.id: {"x"}}
    for index in sorted(survey.cone - axes.keys()):
        node = graph.nodes[index]
        axes[index] = set().union(*map(axes.__getitem__, node.operands))
        is_fill = node.op is Op.SELECT and graph.varies[node.operands[0]] and not graph.reads[node.operands[0]]
        converts = node.op in ROUNDINGS or (node.op is Op.CAST and node.type.is_float)
        if node.op is not Op.LOAD and (graph.reads[index] or len(axes[index]) == 2):
            total += _OF_A_FILL if is_fill else _OF_A_CONVERSION if converts else instructions(graph, index)
    return total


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


def _work(program: Program, producer: Survey) -> list[NodeId]:
    """Its operations on pixels, as opposed to positions."""
    graph = program.graph
    return [index for index in producer.cone if graph.reads[index] and graph.nodes[index].op is not Op.LOAD]


def _is_almost_free(program: Program, producer: Survey) -> bool:
    """A window repeats its producer for each row and column around a tile, and in wider types than a load gives."""
    graph, work = program.graph, _work(program, producer)
    channels = max(map(len, producer.stage.stores.values()))
    return (
        program.is_pointwise(producer.stage)
        and len(work) <= _FREE_NODES * channels
        and not any(graph.nodes[index].type.is_float or graph.nodes[index].op in _NEVER_FREE for index in work)
    )
