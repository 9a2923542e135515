"""A tall window whose rows are all computed alike: each row is computed once, by a stage of its own, and stored."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from opspec.dtypes import dtype_named
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, ROWS, Node, NodeId, Op
from opspec.ir.passes.costs import Costs
from opspec.ir.passes.stored import ROW_PASS, can_be_stored, split_windows, stored, stored_dtype
from opspec.ir.program import Program, Stage
from opspec.ir.rows import MANY, Row, rows_of
from opspec.ir.runs import sliding_sums
from opspec.ir.trees import is_exact_in_any_order

_FEWEST_ROWS, _MOST_ROWS = 7, 1024  # a tile shares the rows of a shorter window well enough
_FEWEST_READS = 5
_NARROWING = (Op.MIN, Op.MAX, Op.SHIFT_RIGHT, Op.FLOOR_DIV)  # their results take less room than their operands
_MOST_UNROLLED = 2400  # nodes
_MOST_UNROLLED_TURNS = 49  # unless a later pass can shorten them


@dataclass(frozen=True)
class _Use:
    """A value that depends on one row, which lies `low` to `high` rows below the pixel's."""

    index: NodeId
    row: Row
    low: int
    high: int


def store_row_passes(program: Program, on_device: frozenset[str], costs: Costs) -> None:
    split_windows(program, on_device, partial(_split, costs=costs))


def _split(program: Program, stage: Stage, costs: Costs) -> list[Stage]:
    uses = _uses(program, stage)
    low, high = min((use.low for use in uses), default=0), max((use.high for use in uses), default=0)
    if not _FEWEST_ROWS <= high - low + 1 <= _MOST_ROWS:
        return [stage]
    alike: dict[NodeId, list[_Use]] = defaultdict(list)
    for use in uses:
        alike[_from_row(program, use, low)].append(use)
    graph = program.graph
    kept = {value: each for value, each in alike.items() if _is_worth_storing(program, value, each, (low, high))}
    if not can_be_stored(program, list(kept)):
        return [stage]
    if _is_better_kept(program, stage, list(kept), high - low + 1, costs):
        return [stage]
    table, first = stored(program, stage, list(kept), ROWS, high - low, ROW_PASS)
    loads = {}
    for channel, group in enumerate(kept.values()):
        for use in group:
            row = graph.border("replicate", graph[use.row.base] + (use.row.offset - low), graph[table.height], ROWS)
            loads[use.index] = program.load(table, row, program.x)[channel].id
    second = stage.with_values(graph.substitute(stage.values, loads))
    return [_unrolled(program, each) for each in (first, second)]


def _is_better_kept(program: Program, stage: Stage, values: list[NodeId], rows: int, costs: Costs) -> bool:
    """Whether a tile can share the rows, or a sliding sum compute each twice."""
    graph = program.graph
    if sliding_sums(program.y, stage.values) and not graph.find(values, *FOLDS):
        return max(len(graph.find([value], Op.LOAD)) for value in values) <= costs.most_slid_reads
    are_bytes = dtype_named(stored_dtype(program, values)).size == 1
    return rows <= costs.most_tiled_rows and not (are_bytes and len(values) > 1)


def _uses(program: Program, stage: Stage) -> list[_Use]:
    """The values of one row each that are combined with other rows, without the weights that they are given."""
    graph = program.graph
    order = graph.cone(stage.values)
    rows = rows_of(program, order)
    combined = (each for index in order if rows.get(index) == MANY for each in graph.nodes[index].operands)
    uses = []
    for index in dict.fromkeys(each for each in combined if rows.get(each, MANY) != MANY and graph.reads[each]):
        while graph.nodes[index].op not in (Op.LOAD, *FOLDS):
            read = [each for each in graph.nodes[index].operands if graph.reads[each]]
            if len(read) > 1 or graph.nodes[index].op in _NARROWING:
                break
            index = read[0]
        if row := rows.get(index):
            step = graph[graph.substitute([row.base], {program.y.id: graph.number(0)})[0]].range
            uses.append(_Use(index, row, int(step.low) + row.offset, int(step.high) + row.offset))
    return uses


def _from_row(program: Program, use: _Use, first: int) -> NodeId:
    """The value for the row that lies `first` rows below `y`."""
    moved: Expr = program.y + (first - use.row.offset)
    return program.graph.substitute([use.index], {use.row.base: moved.id})[0]


def _is_worth_storing(program: Program, value: NodeId, uses: list[_Use], span: tuple[int, int]) -> bool:
    graph = program.graph
    rows = {row for use in uses for row in range(use.low, use.high + 1)}
    if graph.open_loops[value] or (min(rows), max(rows)) != span or len(rows) < _FEWEST_ROWS:
        return False
    return bool(graph.find([value], *FOLDS)) or len(graph.find([value], Op.LOAD)) >= _FEWEST_READS


def _unrolled(program: Program, stage: Stage) -> Stage:
    """What was rolled up as a square is short as a line, and a tile shares loads only between unrolled turns."""
    graph = program.graph

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op not in FOLDS:
            return None
        counter, result, *terms = node.operands
        for turn in graph.turns_of(node) or ():
            for term in graph.substitute(terms, {counter: graph.number(turn)}):
                result = graph.make(Node(FOLDS[node.op], node.type, (result, term)))
        return result

    folds = graph.find(stage.values, *FOLDS)
    if not folds or sliding_sums(program.y, stage.values):
        return stage
    if any(graph.turns_of(fold) is None or graph.find(fold.operands, *FOLDS) for fold in folds):
        return stage
    longest = max(len(graph.turns_of(fold) or ()) for fold in folds)
    is_plain = not any(graph.find(fold.operands, Op.PICK, Op.PARAM) for fold in folds if fold.op is Op.FOLD_ADD)
    can_be_split = is_plain and all(is_exact_in_any_order(FOLDS[fold.op], fold.type) for fold in folds)
    work = longest * sum(graph.reads[each] and bool(graph.open_loops[each]) for each in graph.cone(stage.values))
    if work > _MOST_UNROLLED or (longest > _MOST_UNROLLED_TURNS and not can_be_split):
        return stage
    return stage.with_values(graph.rewrite(stage.values, rule))
