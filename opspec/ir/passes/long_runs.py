"""A sum, a minimum or a maximum over many neighbours in a line is taken in two steps, of about the root as many each.

A stage of its own stores the result for each short run, and the long run is made of those.
"""

from dataclasses import dataclass
from functools import partial, reduce

from opspec.ir.expr import Expr
from opspec.ir.nodes import COLUMNS, ROWS, Node, NodeId, Op
from opspec.ir.passes.costs import Costs
from opspec.ir.passes.stored import can_be_stored, stored
from opspec.ir.program import Buffer, Kind, Program, Stage
from opspec.ir.runs import runs_along
from opspec.ir.trees import trees_of


@dataclass(frozen=True)
class _Run:
    """Some `terms` of the `tree`, each of which is the one before it at the next position along the axis."""

    tree: NodeId
    op: Op
    axis: int
    terms: tuple[NodeId, ...]

    @property
    def piece(self) -> int:
        """The length that leaves the least work. Pieces of a sum must not overlap, so it has single terms left."""
        count = len(self.terms)

        def work(length: int) -> int:
            pieces, left = divmod(count, length)
            return length + pieces + (left if self.op is Op.ADD else bool(left))

        return min(range(2, count), key=work)


def split_long_runs(program: Program, on_device: frozenset[str], costs: Costs) -> None:
    stages: list[Stage] = []
    for stage in program.stages:
        has_known_size = on_device.isdisjoint(program.arguments_of(stage.sizes))
        is_window = stage.kind is Kind.MAP and has_known_size and not program.is_pointwise(stage)
        stages += _split(program, stage, costs.shortest_split_run) if is_window else [stage]
    program.stages = stages


def _split(program: Program, stage: Stage, shortest: int) -> list[Stage]:
    graph = program.graph
    trees = {tree: terms for tree, terms in trees_of(graph, stage.values).items() if len(terms) >= shortest}
    runs = [run for tree, terms in trees.items() if (run := _run_in(program, tree, terms, shortest))]
    if len({(run.axis, len(run.terms), run.piece) for run in runs}) != 1:
        return [stage]
    pieces = [_combined(program, run.op, [graph[term] for term in run.terms[: run.piece]]).id for run in runs]
    if not can_be_stored(program, pieces):
        return [stage]
    table, first = stored(program, stage, pieces, runs[0].axis, len(runs[0].terms) - runs[0].piece, "runs")
    channels = {run.tree: channel for channel, run in enumerate(runs)}
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        if index in channels:
            run = runs[channels[index]]
            loads, covered = _from_pieces(program, run, table, channels[index])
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


def _from_pieces(program: Program, run: _Run, table: Buffer, channel: int) -> tuple[list[Expr], int]:
    """The loads, and how many of the run's terms they stand for."""
    last = len(run.terms) - run.piece
    starts = list(range(0, last + 1, run.piece))
    if run.op is not Op.ADD and starts[-1] != last:
        starts.append(last)
    y, x = program.y, program.x
    positions = ((y + start, x) if run.axis == ROWS else (y, x + start) for start in starts)
    return [program.load(table, *position)[channel] for position in positions], starts[-1] + run.piece


def _run_in(program: Program, tree: NodeId, terms: list[NodeId], shortest: int) -> _Run | None:
    if not program.graph.open_loops[tree]:
        for axis, position in ((COLUMNS, program.x), (ROWS, program.y)):
            if runs := runs_along(position, terms, shortest):
                return _Run(tree, program.graph.nodes[tree].op, axis, runs[0])
    return None
