"""A sum, a minimum or a maximum over many neighbours in a line is taken in two steps, of about the root as many each.

A stage of its own stores the result for each short run, and the long run is made of those.
"""

from dataclasses import dataclass
from functools import partial, reduce

from opspec.ir.expr import Expr
from opspec.ir.nodes import COLUMNS, FOLDS, ROWS, Node, NodeId, Op
from opspec.ir.passes.bands import band_for
from opspec.ir.passes.costs import Costs
from opspec.ir.passes.fusion import inlined
from opspec.ir.passes.stored import ROW_PASS, RUNS, can_be_stored, is_for, stored
from opspec.ir.program import Buffer, Kind, Program, Stage
from opspec.ir.runs import runs_along, sliding_sums
from opspec.ir.trees import trees_of


@dataclass(frozen=True)
class _Run:
    """Some `terms` of the `tree`, each of which is the one before it at the next position along the axis."""

    tree: NodeId
    op: Op
    axis: int
    terms: tuple[NodeId, ...]

    def reads(self, length: int) -> int:
        """How many it takes from pieces so long. Pieces of a sum must not overlap, so it has single terms left."""
        pieces, left = divmod(len(self.terms), length)
        return pieces + (left if self.op is Op.ADD else bool(left))


def split_long_runs(program: Program, on_device: frozenset[str], costs: Costs) -> None:
    for stage in list(program.stages):
        has_known_size = on_device.isdisjoint(program.arguments_of(stage.sizes))
        is_window = stage.kind is Kind.MAP and has_known_size and not program.is_pointwise(stage)
        runs = _runs_of(program, stage, costs) if is_window and stage in program.stages else []
        if not runs:
            continue
        slider, reads = _sliding_reader(program, stage, costs), runs[0].reads
        if slider:  # which then reads the pieces itself, and so needs them to be few
            piece = min(range(2, costs.shortest_split_run), key=reads)
        else:
            piece = min(range(2, len(runs[0].terms)), key=lambda length: length + reads(length))
        place, parts = program.stages.index(stage), _split(program, stage, runs, piece)
        if slider and len(parts) > 1 and reads(piece) <= costs.most_slid_reads:
            ((name, pixel),) = parts.pop().stores.items()
            program.stages[program.stages.index(slider)] = inlined(program, pixel, slider, name)
        program.stages[place : place + 1] = parts


def _runs_of(program: Program, stage: Stage, costs: Costs) -> list[_Run]:
    """Its long runs, if they are all alike and nothing does better."""
    shortest = costs.shortest_split_run
    trees = trees_of(program.graph, stage.values).items()
    runs = [run for tree, terms in trees if len(terms) >= shortest and (run := _run_in(program, tree, terms, shortest))]
    if len({(run.axis, len(run.terms), run.op is Op.ADD) for run in runs}) != 1:
        return []
    band = band_for(program, stage, costs)
    return [] if band and band.window.extreme else runs


def _sliding_reader(program: Program, stage: Stage, costs: Costs) -> Stage | None:
    """The one stage that reads this one's rows, if it slides a sum down them and can afford to make each twice."""
    if not costs.most_slid_reads or len(stage.stores) > 1 or program.graph.find(stage.values, *FOLDS):
        return None
    (name,) = stage.stores
    readers = [each for each in program.stages if name in program.sources(each)]
    is_own_table = is_for(ROW_PASS, name) and len(readers) == 1
    return readers[0] if is_own_table and sliding_sums(program.y, readers[0].values) else None


def _split(program: Program, stage: Stage, runs: list[_Run], piece: int) -> list[Stage]:
    graph, trees = program.graph, trees_of(program.graph, stage.values)
    pieces = [_combined(program, run.op, [graph[term] for term in run.terms[:piece]]).id for run in runs]
    if not can_be_stored(program, pieces):
        return [stage]
    table, first = stored(program, stage, pieces, runs[0].axis, len(runs[0].terms) - piece, RUNS)
    channels = {run.tree: channel for channel, run in enumerate(runs)}
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        if index in channels:
            run = runs[channels[index]]
            loads, covered = _from_pieces(program, run, piece, table, channels[index])
            others = list(trees[index])
            for term in run.terms[:covered]:
                others.remove(term)
            made[index] = _combined(program, run.op, [*loads, *map(made.__getitem__, others)])
        else:
            made[index] = graph[graph.make(node)]
        return made[index].id

    return [first, stage.with_values(graph.rewrite(stage.values, rule))]


def _combined(program: Program, op: Op, terms: list[Expr]) -> Expr:
    return reduce(partial(program.graph.arithmetic, op), terms)


def _from_pieces(program: Program, run: _Run, piece: int, table: Buffer, channel: int) -> tuple[list[Expr], int]:
    """The loads, and how many of the run's terms they stand for."""
    last = len(run.terms) - piece
    starts = list(range(0, last + 1, piece))
    if run.op is not Op.ADD and starts[-1] != last:
        starts.append(last)
    y, x = program.y, program.x
    positions = ((y + start, x) if run.axis == ROWS else (y, x + start) for start in starts)
    return [program.load(table, *position)[channel] for position in positions], starts[-1] + piece


def _run_in(program: Program, tree: NodeId, terms: list[NodeId], shortest: int) -> _Run | None:
    if not program.graph.open_loops[tree]:
        for axis, position in ((COLUMNS, program.x), (ROWS, program.y)):
            if runs := runs_along(position, terms, shortest):
                return _Run(tree, program.graph.nodes[tree].op, axis, runs[0])
    return None
