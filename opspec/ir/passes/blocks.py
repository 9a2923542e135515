"""A costly value that is the same over a block of pixels, such as a mosaic's mean, is computed once for each block."""

from itertools import product

from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, Node, NodeId, Op
from opspec.ir.passes.stored import can_be_stored, new_table
from opspec.ir.program import Kind, Program, Stage

_FEWEST_READS = 9


def store_blocks(program: Program, on_device: frozenset[str]) -> None:
    stages: list[Stage] = []
    for stage in program.stages:
        is_candidate = stage.kind is Kind.MAP and not program.is_pointwise(stage)
        stages += _split(program, stage, on_device) if is_candidate else [stage]
    program.stages = stages


def _split(program: Program, stage: Stage, on_device: frozenset[str]) -> list[Stage]:
    graph = program.graph
    if not all(_quotients(program, stage.values, each, Op.FLOOR_DIV, Op.MOD) for each in (program.y, program.x)):
        return [stage]
    values = graph.rewrite(stage.values, lambda _, node: _rounded_down(program, node))
    for row, column in product(*(_quotients(program, values, each, Op.FLOOR_DIV) for each in (program.y, program.x))):
        sides = [
            graph[side].ceil_div(graph[each.node.operands[1]])
            for side, each in zip(stage.sizes, (row, column), strict=True)
        ]
        height, width = (
            side.clamp(1, int(each.range.high) + 1).id for side, each in zip(sides, (row, column), strict=True)
        )
        shared = _shared(program, values, {row.id, column.id})
        if not can_be_stored(program, shared) or not on_device.isdisjoint(program.arguments_of([height, width])):
            continue
        places = {
            row.id: program.y.minimum(int(row.range.high)).id,
            column.id: program.x.minimum(int(column.range.high)).id,
        }
        table, first = new_table(program, stage, graph.substitute(shared, places), height, width, "blocks")
        loads = {value: load.id for value, load in zip(shared, program.load(table, row, column), strict=True)}
        return [first, stage.with_values(graph.substitute(values, loads))]
    return [stage]


def _rounded_down(program: Program, node: Node) -> NodeId | None:
    """`y - y % n` as `y // n * n`."""
    graph = program.graph
    if node.op is not Op.SUB or node.operands[0] not in (program.y.id, program.x.id):
        return None
    position, remainder = map(graph.__getitem__, node.operands)
    if remainder.node.op is not Op.MOD or remainder.node.operands[0] != position.id:
        return None
    size = graph[remainder.node.operands[1]]
    return (position // size * size).id if size.range.within(1, 2**31) else None


def _quotients(program: Program, values: list[NodeId], position: Expr, *ops: Op) -> list[Expr]:
    """The divisions of the position by one size for the whole image."""
    graph = program.graph
    divisions = (graph[index] for index in graph.cone(values) if graph.nodes[index].op in ops)
    sizes = ((each, graph[each.node.operands[1]]) for each in divisions if each.node.operands[0] == position.id)
    return [each for each, size in sizes if graph.is_uniform(size.id) and size.range.within(1, 2**31)]


def _shared(program: Program, values: list[NodeId], block: set[NodeId]) -> list[NodeId]:
    """The largest costly values that know of the position only which block it is in."""
    graph, order = program.graph, program.graph.cone(values)
    finer = {program.y.id, program.x.id}
    for index in order:
        if index not in block and not finer.isdisjoint(graph.nodes[index].operands):
            finer.add(index)
    used = dict.fromkeys(
        [*values, *(each for index in order if index in finer for each in graph.nodes[index].operands)]
    )
    coarse = (each for each in used if each not in finer and graph.reads[each] and not graph.open_loops[each])
    return [each for each in coarse if block <= set(graph.cone([each])) and _is_costly(program, each)]


def _is_costly(program: Program, value: NodeId) -> bool:
    return bool(program.graph.find([value], *FOLDS)) or len(program.graph.find([value], Op.LOAD)) >= _FEWEST_READS
