"""A program as text, for people."""

from opspec.ir.graph import Graph
from opspec.ir.nodes import NodeId, Op, Type
from opspec.ir.program import Program

_SHOWN_IN_PLACE = (Op.CONST, Op.VARIABLE, Op.SYMBOL)


def listing(program: Program) -> str:
    """Each stage's nodes, with their types and ranges. `*` marks those computed once per call."""
    graph = program.graph
    lines = []
    for number, stage in enumerate(program.stages, start=1):
        size = f"{_name(graph, stage.height)} x {_name(graph, stage.width)}"
        lines.append(f"stage {number}: {stage.kind.value} over {size}")
        cone = graph.cone([*stage.sizes, *stage.values])
        lines += [_definition(graph, index) for index in cone if graph.nodes[index].op not in _SHOWN_IN_PLACE]
        for buffer, values in stage.stores.items():
            stored = ", ".join(_name(graph, value) for value in values)
            lines.append(f"    {buffer.strip('<>')} = [{stored}]")
    return "\n".join(lines)


def _name(graph: Graph, index: NodeId) -> str:
    node = graph.nodes[index]
    if node.op is Op.CONST:
        return str(node.constant)
    return node.name if node.op in _SHOWN_IN_PLACE else f"{graph.labels.get(index, 'v')}_{index}"


def _definition(graph: Graph, index: NodeId) -> str:
    node = graph.nodes[index]
    arguments = [node.name] if node.name else []
    if node.op in (Op.LOAD, Op.RANK):
        arguments.append(str(node.number))
    arguments += [_name(graph, operand) for operand in node.operands]
    mark = "*" if graph.is_uniform(index) else " "
    line = f"  {mark} {_name(graph, index)} = {node.op.name.lower()}({', '.join(arguments)}): {node.type.name.lower()}"
    if node.type is Type.BOOL:
        return line
    low, high, nan = graph.ranges[index]
    return f"{line} in [{low:.10g}, {high:.10g}]{' or NaN' if nan else ''}"
