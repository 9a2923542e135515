"""An integer sum, a minimum or a maximum over a window, regrouped row by row so that pixels can share the rows."""

from collections import Counter, defaultdict
from functools import partial, reduce

from opspec.ir.expr import Expr
from opspec.ir.graph import IntegerOverflow
from opspec.ir.nodes import COLUMNS, FOLDS, Node, NodeId, Op
from opspec.ir.program import Kind, Program, Stage
from opspec.ir.rows import MANY, Row, rows_of
from opspec.ir.trees import is_exact_in_any_order, trees_of

_FEWEST_IN_A_ROW = 2


def regroup_by_rows(program: Program) -> None:
    for place, stage in enumerate(program.stages):
        if stage.kind is Kind.MAP and not program.is_pointwise(stage):
            try:
                program.stages[place] = _regrouped(program, stage)
            except IntegerOverflow:
                continue  # only the author's order is known to fit


def _regrouped(program: Program, stage: Stage) -> Stage:
    graph = program.graph
    order = graph.cone(stage.values)
    rows = rows_of(program, order)
    trees = {index: terms for index, terms in trees_of(graph, stage.values).items() if index in rows}
    for index in order:
        node = graph.nodes[index]
        if node.op in FOLDS and is_exact_in_any_order(FOLDS[node.op], node.type):
            trees[index] = list(node.operands[2:])
    trees = {index: terms for index, terms in trees.items() if _has_loose_rows(program, index, terms, rows)}
    if not trees:
        return stage
    made: dict[NodeId, Expr] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        if index not in trees:
            made[index] = graph[graph.make(node)]
            return made[index].id
        op = FOLDS.get(node.op, node.op)
        combine = partial(graph.arithmetic, op)
        # A minimum often starts from the window's centre, whose row would then be unlike the others.
        terms = trees[index] if op is Op.ADD else list(dict.fromkeys(trees[index]))
        grouped = [reduce(combine, map(made.__getitem__, row)) for row in _by_row(program, terms, rows)]
        if node.op in FOLDS:
            made[index] = graph[graph.make(node.with_operands((*node.operands[:2], *(each.id for each in grouped))))]
        else:
            made[index] = reduce(combine, grouped)
        return made[index].id

    return stage.with_values(graph.rewrite(stage.values, rule))


def _has_loose_rows(program: Program, index: NodeId, terms: list[NodeId], rows: dict[NodeId, Row]) -> bool:
    """Whether it holds several rows of several terms, and does not have each of them as one value already."""
    graph = program.graph
    counts = Counter(rows[term] for term in terms if rows.get(term, MANY) != MANY)
    full = [row for row, count in counts.items() if count >= _FEWEST_IN_A_ROW]
    if graph.nodes[index].op in FOLDS:
        return bool(full) and rows.get(index) == MANY
    if graph.nodes[index].op is not Op.ADD and any(term not in rows for term in terms):
        return len(full) > 1  # one of them may have taken in a term that is of no row
    leaves, pending, parts = set(terms), [index], 0
    while pending:
        part = pending.pop()
        if part in leaves or rows.get(part) != MANY:
            parts += rows.get(part) in full
        else:
            pending += graph.nodes[part].operands
    return 1 < len(full) < parts


def _by_row(program: Program, terms: list[NodeId], rows: dict[NodeId, Row]) -> list[list[NodeId]]:
    """Each row's terms are in the order of their columns, so that all rows come out alike."""
    graph = program.graph
    groups: dict[Row, list[NodeId]] = defaultdict(list)
    for term in terms:
        groups[rows.get(term, MANY)].append(term)

    def column(term: NodeId) -> list[int]:
        borders = [node for node in graph.find([term], Op.BORDER) if node.number == COLUMNS]
        return sorted(graph.split_offset(node.operands[0])[1] for node in borders)

    others = [[term] for term in groups.pop(MANY, [])]
    return [*(sorted(groups[row], key=column) for row in sorted(groups)), *others]
