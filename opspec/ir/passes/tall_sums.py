"""An integer sum of many rows that are all alike becomes a loop, which a schedule can slide down the image."""

from collections import Counter
from functools import reduce
from itertools import chain

from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import Node, NodeId, Op, Type
from opspec.ir.program import Kind, Program, Stage
from opspec.ir.runs import FEWEST_SLID_ROWS, runs_along, sliding_sums
from opspec.ir.trees import trees_of

_DEPTH = -3  # which no other loop has


def roll_tall_sums(program: Program) -> None:
    for place, stage in enumerate(program.stages):
        if stage.kind is Kind.MAP and not program.is_pointwise(stage):
            try:
                program.stages[place] = _rolled(program, stage)
            except IntegerOverflow:
                continue  # only the author's order is known to fit


def _rolled(program: Program, stage: Stage) -> Stage:
    graph = program.graph
    trees = {
        tree: terms
        for tree, terms in trees_of(graph, stage.values).items()
        if graph.nodes[tree].op is Op.ADD and len(terms) >= FEWEST_SLID_ROWS and not graph.open_loops[tree]
    }
    runs = {tree: each for tree, terms in trees.items() if (each := runs_along(program.y, terms, FEWEST_SLID_ROWS))}
    if not runs:
        return stage
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        if columns := runs.get(index):
            others = Counter(trees[index]) - Counter(chain(*columns))
            first_row = reduce(Expr.__add__, (made[column[0]] for column in columns))
            loop = _as_loop(program, first_row, len(columns[0]))
            made[index] = sum(map(made.__getitem__, others.elements()), start=loop)
        else:
            made[index] = graph[graph.make(node)]
        return made[index].id

    values = graph.rewrite(stage.values, rule)
    return stage.with_values(values) if sliding_sums(program.y, values) else stage


def _as_loop(program: Program, first: Expr, count: int) -> Expr:
    graph, zero = program.graph, program.graph.convert(0)
    counter = graph.node(Op.INDEX, Type.INT, zero, zero + count, number=_DEPTH)
    (term,) = graph.substitute([first.id], {program.y.id: (program.y + counter).id})
    return graph.node(Op.FOLD_ADD, Type.INT, counter, zero, graph[term])
