"""A function of a kernel, as IR with effects."""

from dataclasses import dataclass

from opspec.ir.expr import Builder, Expr, Operand
from opspec.ir.nodes import NodeId, Op, Range, Type

ANY_WORD = Range(0, 2**32 - 1)


@dataclass(frozen=True)
class Effect:
    """A statement, with a `{}` for each operand."""

    template: str
    operands: tuple[NodeId, ...]


@dataclass(frozen=True)
class Body:
    """Guards run first and in order: a later one, like any load, may rely on the earlier ones having held.

    With a `loop` counter, the effects happen on each of its turns.
    """

    effects: tuple[Effect, ...]
    guards: tuple[NodeId, ...] = ()
    loop: NodeId | None = None
    step: int = 1  # of the counter

    @property
    def roots(self) -> list[NodeId]:
        operands = [operand for effect in self.effects for operand in effect.operands]
        return [*self.guards, *operands, *([] if self.loop is None else [self.loop])]


def intrinsic(graph: Builder, name: str, *operands: Operand, type: Type = Type.WORD, values: Range = ANY_WORD) -> Expr:
    """A call of one of the prelude's functions."""
    return graph.node(Op.INTRINSIC, type, *map(graph.convert, operands), name=name, declared=values)


def operands_of(value: Expr, name: str) -> list[Expr] | None:
    """The value's operands, if it is a call of that function."""
    node = value.node
    return [value.builder[i] for i in node.operands] if node.op is Op.INTRINSIC and node.name == name else None
