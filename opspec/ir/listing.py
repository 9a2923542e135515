"""A program as text, for people."""

from opspec.ir.nodes import NodeId, Op, Type
from opspec.ir.program import Program


def listing(program: Program) -> str:
    """Each stage's nodes, with their types and ranges. `*` marks those computed once per call."""
    graph = program.graph

    def name(index: NodeId) -> str:
        node = graph.nodes[index]
        if node.op is Op.CONST:
            return str(node.constant)
        return node.name if node.op in (Op.VARIABLE, Op.SYMBOL) else f"{graph.labels.get(index, 'v')}_{index}"

    lines = []
    for number, stage in enumerate(program.stages, start=1):
        lines.append(f"stage {number}: {stage.kind.value} over {name(stage.height)} x {name(stage.width)}")
        for index in graph.cone([*stage.sizes, *stage.values]):
            node, (low, high, nan) = graph.nodes[index], graph.ranges[index]
            if node.op in (Op.CONST, Op.VARIABLE, Op.SYMBOL):
                continue
            details = [node.name] * bool(node.name) + [str(node.number)] * (node.op in (Op.LOAD, Op.RANK))
            call = f"{node.op.name.lower()}({', '.join([*details, *map(name, node.operands)])})"
            bounds = "" if node.type is Type.BOOL else f" in [{low:.10g}, {high:.10g}]{' or NaN' * nan}"
            lines.append(f"{' *'[graph.is_uniform(index)]:>3} {name(index)} = {call}: {node.type.name.lower()}{bounds}")
        lines += [
            f"    {buffer.strip('<>')} = [{', '.join(map(name, values))}]" for buffer, values in stage.stores.items()
        ]
    return "\n".join(lines)
