"""Where a kernel's elements lie, and the alignment that its accesses come to need."""

import math
import re
from dataclasses import dataclass, field

from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.kernel import Addressing, Alignment, Target, Variant
from opspec.dtypes import Dtype, dtype_named
from opspec.ir.expr import Builder, Expr, Operand
from opspec.ir.nodes import INT32, Op, Range, Type
from opspec.ir.program import Buffer, symbol_name

WIDEST_ACCESS = 16
ANY_OFFSET = Range(-(2**60), 2**60)


def identifier(name: str) -> str:
    """Letters, digits and single underscores only. Callers add a number, which keeps it from being a keyword."""
    return re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_").lstrip("0123456789")[:40] or "v"


@dataclass
class Memory:
    graph: Builder
    variant: Variant
    buffers: dict[str, Buffer]
    strided: frozenset[str]  # the buffers that are not packed even in a tiled schedule
    alignments: dict[str, Alignment] = field(default_factory=dict)
    members: dict[str, str] = field(default_factory=dict)  # what the kernel calls each buffer
    shared: dict[str, str] = field(default_factory=dict)  # and its copy in shared memory, for a small table
    line: str = ""  # a buffer of the block's own, whose rows are all the same one
    in_block: dict[str, int] = field(default_factory=dict)  # those in shared memory, each with the bytes of a row

    def __post_init__(self) -> None:
        self.members = self.members or {name: f"{identifier(name)}_{place}" for place, name in enumerate(self.buffers)}
        self.is_wide = self.variant.target is Target.GPU and self.variant.addressing.is_tiled
        self.is_aligned = self.variant.addressing is Addressing.ALIGNED
        self.suffix = "_bytewise" if self.variant.addressing is Addressing.BYTEWISE else ""

    def dtype(self, name: str) -> Dtype:
        return dtype_named(self.buffers[name].dtype)

    def has_aligned_rows(self, name: str) -> bool:
        return self.is_aligned or name in self.in_block

    @property
    def holds_only_bytes(self) -> bool:
        return all(self.dtype(name).size == 1 for name in self.buffers)

    def is_packed(self, name: str) -> bool:
        return self.variant.addressing.is_tiled and name not in self.strided

    def is_interleaved(self, name: str) -> bool:
        return self.is_packed(name) and name not in self.variant.planar

    def pixel_bytes(self, name: str) -> int:
        """From one column to the next, in a packed buffer."""
        return self.dtype(name).size * (self.buffers[name].channels if self.is_interleaved(name) else 1)

    def known_alignment(self, name: str, column: Expr) -> int:
        """What the address of a column is a multiple of, in the aligned schedule."""
        return math.gcd(self.graph.multiples[column.id] * self.pixel_bytes(name), WIDEST_ACCESS)

    def require(self, name: str, alignment: int, whole_rows: bool = False) -> None:
        known = self.alignments.get(name, Alignment())
        self.alignments[name] = Alignment(max(known.bytes, alignment), known.whole_rows or whole_rows)

    def stride(self, name: str, axis: str) -> Expr:
        if name == self.line:
            return self.graph.convert(0)
        if name in self.in_block and axis == "row":
            return self.graph.convert(self.in_block[name])
        low, high = INT32 if self.is_packed(name) and axis == "row" else (-(2**62), 2**62)
        return self.graph.symbol(symbol_name(name, f"{axis}_stride"), low, high).named(f"{name}_{axis}_stride")

    def advance(self, offset: Operand, index: Operand, stride: Operand) -> Expr:
        operands = map(self.graph.convert, (offset, index, stride))
        return self.graph.node(Op.OFFSET, Type.INT, *operands, declared=ANY_OFFSET)

    def row_offset(self, name: str, row: Expr, channel: Expr | int) -> Expr:
        """Where the row starts; unless the buffer is interleaved, in that channel's plane."""
        start = self.advance(0, row, self.stride(name, "row"))
        return start if self.is_interleaved(name) else self.advance(start, channel, self.stride(name, "channel"))

    def address(self, name: str, row: Expr, channel: int, in_row: Expr) -> Expr:
        """Where a byte of a packed row lies in memory. With the row added last, each row costs one instruction.

        For a buffer in shared memory it is an offset, since the compiler must see which memory that is.
        """
        if name in self.in_block:
            base, constant = self.graph.split_offset(in_row.id)
            return self.advance(self.graph[base], row, self.stride(name, "row")) + constant
        base, constant = self.graph.split_offset(in_row.id)
        plane = 0 if self.is_interleaved(name) else channel
        top = self.advance(self.graph[base], plane, self.stride(name, "channel"))
        column = self.graph.node(Op.ADDRESS, Type.INT, top, name=name, declared=ANY_OFFSET)
        stride = self.stride(name, "row")
        if self.graph.constant(row.id) is None and row.range.within(*INT32):
            down = Intrinsic.WIDE_PRODUCT.call(self.graph, row, stride, values=ANY_OFFSET)
            return self.advance(column, down, 1) + constant
        return self.advance(column, row, stride) + constant

    def element_offset(self, name: str, row: Expr, column: Expr, channel: Expr | int) -> Expr:
        step = self.pixel_bytes(name) if self.is_packed(name) else self.stride(name, "pixel")
        start = self.advance(self.row_offset(name, row, channel), column, step)
        return start + channel * self.dtype(name).size if self.is_interleaved(name) else start
