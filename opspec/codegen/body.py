"""A function of a kernel, as IR with effects."""

from dataclasses import dataclass, replace
from itertools import islice

from opspec.ir.nodes import NodeId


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
    def operands(self) -> list[NodeId]:
        return [operand for effect in self.effects for operand in effect.operands]

    @property
    def roots(self) -> list[NodeId]:
        return [*self.guards, *self.operands, *([] if self.loop is None else [self.loop])]

    def with_operands(self, operands: list[NodeId]) -> "Body":
        remaining = iter(operands)
        effects = (Effect(each.template, tuple(islice(remaining, len(each.operands)))) for each in self.effects)
        return replace(self, effects=tuple(effects))
