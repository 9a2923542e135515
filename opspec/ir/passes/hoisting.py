"""A loop over memory that is the same for every pixel, such as a search through a table, gets a stage of its own."""

from opspec.ir.graph import Graph
from opspec.ir.nodes import FOLDS, NodeId, Op
from opspec.ir.program import Buffer, Kind, Program, Role, Stage
from opspec.ir.ranges import table_dtype


def hoist_loops(program: Program) -> None:
    """A table of a fixed size is left alone: it has few entries, and another launch would cost more."""
    stages: list[Stage] = []
    for stage in program.stages:
        is_small = program.graph.constant(stage.width) is not None and _writes_tables(program, stage)
        loops = [] if is_small else _shared_loops(program.graph, stage.values)
        stages += _split(program, stage, loops) if loops else [stage]
    program.stages = stages


def _writes_tables(program: Program, stage: Stage) -> bool:
    return not stage.bins and all(program.buffers[name].is_table for name in stage.stores)


def _shared_loops(graph: Graph, values: list[NodeId]) -> list[NodeId]:
    """Those that the pixel itself uses, and not only by way of another."""
    follows_position: set[NodeId] = set()
    shared: set[NodeId] = set()
    for index in graph.cone(values):
        node = graph.nodes[index]
        if node.op is Op.VARIABLE or not follows_position.isdisjoint(node.operands):
            follows_position.add(index)
        elif node.op in FOLDS and graph.reads[index] and not graph.open_loops[index]:
            shared.add(index)
    used = {*values, *(operand for index in graph.cone(values, shared) for operand in graph.nodes[index].operands)}
    return sorted(shared & used)


def _split(program: Program, stage: Stage, loops: list[NodeId]) -> list[Stage]:
    graph = program.graph
    zero, one = graph.convert(0), graph.number(1)
    stores: dict[str, tuple[NodeId, ...]] = {}
    loads: dict[NodeId, NodeId] = {}
    for index in loops:
        name, values = f"<shared{len(program.buffers)}>", graph.ranges[index]
        dtype = table_dtype(graph.nodes[index].type, values)
        program.buffers[name] = Buffer(name, Role.WORKSPACE, dtype, 1, one, one, values, is_table=True)
        stores[name], loads[index] = (index,), program.load(program.buffers[name], zero, zero)[0].id
    return [
        Stage(Kind.MAP, one, one, stores, when=stage.when),
        stage.with_values(graph.substitute(stage.values, loads)),
    ]
