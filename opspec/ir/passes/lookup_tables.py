"""`exp`, `pow` and their kind, of an integer with few values, become a table that the host computes for a call.

So a pixel pays one load, and every back end has the same bits.
"""

from opspec.ir.expr import Builder
from opspec.ir.nodes import FOLDS, Node, NodeId, Op, Type
from opspec.ir.program import Program, Stage

_MOST_ENTRIES, _MOST_IN_ALL = 1024, 6144
_ENDS_A_FUNCTION = (Op.SELECT, Op.LOAD, Op.PICK, Op.PARAM, Op.BORDER, *FOLDS)


def tabulate_costly_functions(program: Program, on_device: frozenset[str]) -> None:
    for place, stage in enumerate(program.stages):
        if program.graph.find(stage.values, Op.MATH):
            program.stages[place] = _tabulated(program, stage, on_device)


def _tabulated(program: Program, stage: Stage, on_device: frozenset[str]) -> Stage:
    graph = program.graph
    forms: dict[NodeId, tuple[NodeId, NodeId, NodeId]] = {}
    for index, source in _functions(graph, stage.values).items():
        low, high, _ = graph.ranges[source]
        place = graph.variable(f"entry{int(high - low)}", int(high - low))
        (form,) = graph.substitute([index], {source: (place + int(low)).id})
        if on_device.isdisjoint(program.arguments_of([form])):
            forms[index] = source, form, place.id
    tables = {(form, place): int(graph.ranges[place].high) + 1 for _, form, place in forms.values()}
    if not forms or sum(tables.values()) > _MOST_IN_ALL:
        return stage
    entries = {
        form: [graph[graph.substitute([form], {place: graph.number(entry)})[0]] for entry in range(length)]
        for (form, place), length in tables.items()
    }
    made: dict[NodeId, NodeId] = {}

    def rule(index: NodeId, node: Node) -> NodeId:
        if index in forms:
            source, form, _ = forms[index]
            place = graph[made[source]] - int(graph.ranges[source].low)
            made[index] = graph.node(Op.PICK, node.type, place, *entries[form]).id
        else:
            made[index] = graph.make(node)
        return made[index]

    return stage.with_values(graph.rewrite(stage.values, rule))


def _functions(graph: Builder, values: list[NodeId]) -> dict[NodeId, NodeId]:
    """The largest costly expressions that each follow from one small integer, with that integer."""
    order = graph.cone(values)
    sources: dict[NodeId, set[NodeId]] = {}  # the small integers that each value follows from alone
    costly: set[NodeId] = set()
    for index in (each for each in order if not graph.is_uniform(each)):
        node, (low, high, _) = graph.nodes[index], graph.ranges[index]
        moving = [each for each in node.operands if not graph.is_uniform(each)]
        is_function = bool(moving) and node.op not in _ENDS_A_FUNCTION and node.type is not Type.BOOL
        sources[index] = set.intersection(*(sources[each] for each in moving)) if is_function else set()
        if sources[index] and (node.op is Op.MATH or not costly.isdisjoint(moving)):
            costly.add(index)
        elif node.type is Type.INT and graph.reads[index] and high - low < _MOST_ENTRIES:
            sources[index].add(index)
    users = (graph.nodes[index] for index in order if index not in costly)
    needed = {*values, *(operand for user in users for operand in user.operands)}

    def entries(source: NodeId) -> tuple[float, NodeId]:
        return graph.ranges[source].high - graph.ranges[source].low, source

    return {index: min(sources[index], key=entries) for index in sorted(costly & needed)}
