"""In words: what the compiler has made of a stage, and why it missed a fast path."""

from collections.abc import Iterator

from opspec.ir.nodes import FOLDS, NodeId, Op, Type
from opspec.ir.passes.stored import ROW_PASS, RUNS, SQUARES, is_for
from opspec.ir.program import Kind, Program, Stage
from opspec.ir.runs import sliding_sums

_WIDE_WINDOW = 49  # reads of one channel
_PURPOSES = {
    ROW_PASS: "stores each row of a window, for all the pixels above and below to share",
    RUNS: "stores short runs, of which a long sum, minimum or maximum is made",
    SQUARES: "stores squares, a few of which cover a wide minimum's or maximum's shape",
    "blocks": "computes once what is the same for a block of pixels",
    "shared": "computes once a loop that is the same for every pixel",
}


def remarks(program: Program, stage: Stage) -> Iterator[str]:
    for name in stage.stores:
        yield from (words for purpose, words in _PURPOSES.items() if is_for(purpose, name))
    if stage.band and stage.band.table in stage.stores:
        yield "a block holds only the rows that its next step reads, in shared memory or the cache"
        if stage.band.extreme:
            yield "the minimum or maximum down them takes three comparisons, however tall the window"
    if stage.follows_sizes:
        yield "runs only at some sizes: a costly step is stored, unless the call is small or skips most of its pixels"
    if stage.kind is Kind.MAP and not all(program.buffers[name].is_table for name in stage.stores):
        yield from (f"slow: {reason}" for reason in _missed(program, stage))


def _missed(program: Program, stage: Stage) -> Iterator[str]:
    graph = program.graph
    per_pixel = [graph.nodes[index] for index in graph.cone(stage.values) if graph.varies[index]]
    images = [load for load in program.loads(stage) if not program.buffers[load.name].is_table]
    for name in sorted({node.name for node in per_pixel if node.op is Op.MATH}):
        yield f"`{name}` is computed for each pixel; it becomes a table if it is of one integer of up to 1,024 values"
    if any(node.type is Type.F64 and any(graph.reads[each] for each in node.operands) for node in per_pixel):
        yield "pixels are worked on in double, which most GPUs are slow at"
    if any(graph.reads[position] for load in images for position in load.operands):
        yield "where it reads depends on other pixels, so neighbours share no loads"
    sliding = {graph.nodes[index] for index in sliding_sums(program.y, stage.values)}
    if any(node.op in FOLDS and _has_unknown_length(program, node.operands[0]) for node in set(per_pixel) - sliding):
        yield "a loop's length is known only at run time, so neighbours do not share its turns; an option unrolls it"
    if any(node.op is Op.RANK and len(node.operands) >= _WIDE_WINDOW for node in per_pixel):
        yield "a selection network grows faster than its window"
    elif _is_wide(program, stage) and any(
        node.op in (Op.ADD, Op.FOLD_ADD) and node.type.is_float for node in per_pixel
    ):
        yield "a window of floats is summed in the order written; a sum of row sums would let pixels share each row"


def _has_unknown_length(program: Program, counter: NodeId) -> bool:
    return any(program.graph.constant(bound) is None for bound in program.graph.nodes[counter].operands)


def _is_wide(program: Program, stage: Stage) -> bool:
    """Whether it has many rows and columns of reads, and no row is summed on its own."""
    graph = program.graph
    positions = {load.operands for load in program.loads(stage)}
    if len(positions) < _WIDE_WINDOW or min(len(set(axis)) for axis in zip(*positions, strict=True)) < 2:
        return False
    rows: dict[NodeId, frozenset[NodeId]] = {}
    sums_of_many_rows = 0
    for index in graph.cone(stage.values):
        node = graph.nodes[index]
        rows[index] = (
            frozenset(node.operands[:1])
            if node.op is Op.LOAD
            else frozenset().union(*map(rows.__getitem__, node.operands))
        )
        sums_of_many_rows += node.op is Op.ADD and len(rows[index]) > 1
    return sums_of_many_rows * 2 > len(positions) * len(stage.values)
