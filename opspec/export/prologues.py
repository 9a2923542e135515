"""What the Python form's evaluator computes before a launch, as C++ from the same nodes and the same renderer."""

from collections.abc import Sequence

from opspec.codegen.body import Body, Effect, intrinsic
from opspec.codegen.emit.record import C_TYPES, Record, holding
from opspec.codegen.emit.render import render_body
from opspec.codegen.kernel import STAGE, Schedule, Target, Variant
from opspec.codegen.lower.sorting_networks import select_rank
from opspec.codegen.memory import Memory
from opspec.ir.expr import Builder, Expr
from opspec.ir.graph import Graph
from opspec.ir.nodes import Node, NodeId, Op, Range, Type
from opspec.ir.program import ParamSlot
from opspec.ir.ranges import ANY_FLOAT

_SCALAR_CODE = Variant(Target.GPU, Schedule.GENERAL)  # for the CPU, the renderer would narrow types to suit vectors


class Prologues:
    """`buffers` and `params` are named in the order that a `Scope` holds them in."""

    def __init__(self, buffers: Sequence[str], params: Sequence[str]) -> None:
        self.buffers, self.params = list(buffers), list(params)

    def statements(self, source: Graph, effects: Sequence[Effect]) -> list[str]:
        """The effects' lines, after those that compute their operands from `scope`."""
        graph = Builder()

        def rule(index: NodeId, node: Node) -> NodeId | None:
            computed = self._at_run_time(graph, node, source.ranges[index])
            return computed.id if computed else None

        copied = graph.copy(source, [operand for effect in effects for operand in effect.operands], rule)
        moved = (Effect(effect.template, tuple(copied[each] for each in effect.operands)) for effect in effects)
        return _rendered(graph, tuple(moved))

    def _at_run_time(self, graph: Builder, node: Node, values: Range) -> Expr | None:
        """Every leaf comes to vary, so that the renderer prints all nodes and leaves none to a record."""
        operands = [graph[operand] for operand in node.operands]
        c_type = C_TYPES[holding(node.type, values)]

        def call(function: str, *arguments: Expr | int) -> Expr:
            return intrinsic(graph, function, *arguments, type=node.type, values=values)

        match node.op:
            case Op.SYMBOL:
                owner, _, attribute = node.name.rpartition(":")
                holder = "scope" if owner == STAGE else f"scope.images[{self.buffers.index(owner)}]"
                return graph.node(Op.VARIABLE, Type.INT, name=f"({c_type}){holder}.{attribute}", declared=values)
            case Op.PARAM:
                reader = "real_element" if node.type.is_float else "whole_element"
                return call(f"({c_type})scope.{reader}", self.params.index(node.name), *operands)
            case Op.PICK:
                return call(f"pick<{c_type}>", *operands)
            case Op.BIT_LENGTH:
                return call("bit_length", *operands)
            case Op.RANK:
                return select_rank(operands, node.number)
            case Op.INDEX:
                begin, end = operands
                hidden = intrinsic(graph, "unchanged", begin, type=Type.INT, values=begin.range)
                return graph[graph.make(node.with_operands((hidden.id, end.id)))]
            case Op.MATH if node.type is Type.F32:  # the evaluator computes these in double
                wide = graph.arithmetic(Op.MATH, *operands, at_least=Type.F64, name=node.name)
                return graph.convert(wide, Type.F32)
        return None


def conversion(slot: ParamSlot) -> list[str]:
    """The lines of a function that converts the double `given` to what the param holds."""
    graph = Builder()
    given = graph.node(Op.VARIABLE, Type.F64, name="given", declared=ANY_FLOAT)
    return _rendered(graph, (Effect("return {};", (slot.converted(given).id,)),))


def _rendered(graph: Builder, effects: tuple[Effect, ...]) -> list[str]:
    return render_body(Body(effects), Memory(graph, _SCALAR_CODE, {}, frozenset()), Record(graph, {}))
