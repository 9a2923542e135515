"""Params that live on the device: kernels read them, and clamp them because nobody could check them.

A few values are read by each pixel. A seed, or what decides where a stage runs, is instead *settled*: the kernel first
computes its records from it, as the host would have.
"""

from opspec.errors import Code, InvalidArgument
from opspec.ir.expr import Builder, Expr, value_type
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.passes.rooms import give_room
from opspec.ir.program import Buffer, Program, Role
from opspec.ir.ranges import dtype_range


def read_params_on_device(program: Program, dtypes: dict[str, str]) -> None:
    """Turn each named param into an input buffer whose rows are the param's last axis."""
    if not dtypes:
        return
    graph = program.graph
    for name, dtype in dtypes.items():
        rows, columns = (graph.number(size) for size in program.params[name].rows_and_columns)
        program.buffers[name] = Buffer(name, Role.INPUT, dtype, 1, rows, columns, dtype_range(dtype))
    if dtypes.keys() & program.needed_on_host() or any(program.params[name].kind == "seed" for name in dtypes):
        program.settled = frozenset(dtypes)
        _refuse_what_the_host_needs(program)
        give_room(program)

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.PARAM or node.name not in dtypes or (program.settled and graph.is_uniform(index)):
            return None
        return read_element(program, graph, node.name, graph[node.operands[0]]).id

    program.stages = [stage.with_values(graph.rewrite(stage.values, rule)) for stage in program.stages]


def read_element(program: Program, graph: Builder, name: str, index: Expr) -> Expr:
    slot, buffer = program.params[name], program.buffers[name]
    columns = slot.rows_and_columns[1]
    position = index // columns, index % columns
    return slot.converted(graph.node(Op.LOAD, value_type(buffer.dtype), *position, name=name, declared=buffer.values))


def _refuse_what_the_host_needs(program: Program) -> None:
    outputs = [side for each in program.with_role(Role.OUTPUT) for side in (each.height, each.width)]
    essential = [check.condition for check in program.checks if check.essential]
    sources = (program.buffers[take.source] for take in program.takes.values())
    taken = [side for each in sources for side in (each.height, each.width)]
    if refused := program.settled.intersection(program.arguments_of([*outputs, *essential, *taken])):
        message = f"`{min(refused)}` sets the size of an image in memory: pass it on the host, as a Python number"
        raise InvalidArgument(Code.PARAM_ON_DEVICE, message)
