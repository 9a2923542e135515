"""The CPU's vectors of eight 32-bit lanes, as IR: calls of the prelude's `vec` functions, and shuffles that compose."""

from collections.abc import Sequence
from functools import reduce
from typing import TypeAlias

from opspec.codegen.cpu.vector_functions import Vec
from opspec.ir.expr import Builder, Expr, Operand
from opspec.ir.nodes import NodeId

LANES = 8
HALF_BYTES = 16
_ZERO = 0x80

Byte: TypeAlias = tuple[Expr, int] | None
"""A vector and a place in one of its halves, or else zero. No shuffle moves a byte to the other half."""


class Vectors:
    def __init__(self, graph: Builder) -> None:
        self.graph = graph
        self._origins: dict[NodeId, list[Byte]] = {}

    def call(self, function: Vec, *operands: Operand, template: str = "") -> Expr:
        return function.call(self.graph, *operands, template=template)

    def bytes_of(self, vector: Expr) -> list[Byte]:
        """Where the 32 bytes lay before any shuffle."""
        return self._origins.get(vector.id) or [(vector, place % HALF_BYTES) for place in range(2 * HALF_BYTES)]

    def field(self, vector: Expr, first: int, size: int) -> list[list[Byte]]:
        """Some bytes of each lane."""
        every = self.bytes_of(vector)
        return [every[4 * lane + first : 4 * lane + first + size] for lane in range(LANES)]

    def from_fields(self, fields: Sequence[Sequence[Byte]]) -> Expr:
        """The vector whose lanes start with these bytes, and go on with zeros."""
        return self.assemble([byte for field in fields for byte in [*field, *[None] * (4 - len(field))]])

    def assemble(self, wanted: list[Byte]) -> Expr:
        """The vector of these 32 bytes, for one shuffle of each vector that they come from."""
        parts = [
            self._shuffled(source, [byte[1] if byte and byte[0] == source else _ZERO for byte in wanted])
            for source in sources(wanted)
        ]
        result = reduce(lambda a, b: self.call(Vec.OR_I32, a, b), parts or [self.call(Vec.ALL_I32, 0)])
        self._origins[result.id] = wanted
        return result

    def _shuffled(self, source: Expr, places: list[int]) -> Expr:
        if places == [*range(HALF_BYTES)] * 2:
            return source
        numbers = (int.from_bytes(places[first : first + 8], "little") for first in range(0, len(places), 8))
        return self.call(Vec.SHUFFLE, source, template=", ".join(f"{number:#018x}" for number in numbers))


def sources(wanted: Sequence[Byte]) -> list[Expr]:
    return list(dict.fromkeys(byte[0] for byte in wanted if byte))


def verbatim(graph: Builder, text: str) -> Expr:
    """An operand that is printed as it is, such as an array's name."""
    return graph.variable(text)
