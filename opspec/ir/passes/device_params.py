"""Params that live on the device: the kernel reads them, and clamps them because nobody could check them."""

from opspec.errors import Code, InvalidArgument
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.program import Buffer, Program, Role
from opspec.ir.ranges import dtype_range


def read_params_on_device(program: Program, dtypes: dict[str, str]) -> None:
    """Turn each named param into an input buffer whose rows are the param's last axis."""
    if not dtypes:
        return
    graph = program.graph
    if refused := dtypes.keys() & program.needed_on_host():
        message = f"`{min(refused)}` sets the size of an image in memory: pass it on the host, as a Python number"
        raise InvalidArgument(Code.PARAM_ON_DEVICE, message)
    for name, dtype in dtypes.items():
        rows, columns = (graph.number(size) for size in program.params[name].rows_and_columns)
        program.buffers[name] = Buffer(name, Role.INPUT, dtype, 1, rows, columns, dtype_range(dtype))

    def rule(_: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.PARAM or node.name not in dtypes:
            return None
        slot, index = program.params[node.name], graph[node.operands[0]]
        columns = slot.rows_and_columns[1]
        (given,) = program.load(program.buffers[node.name], index // columns, index % columns)
        return slot.converted(given).id

    program.stages = [stage.with_values(graph.rewrite(stage.values, rule)) for stage in program.stages]
