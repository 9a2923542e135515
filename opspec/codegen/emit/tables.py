"""For the schedules that write a table's entries themselves: where a row lies, and what an entry adds."""

from opspec.codegen.body import Effect
from opspec.codegen.emit.writer import KernelWriter
from opspec.ir.expr import Expr


def table_row(writer: KernelWriter, name: str, row: str) -> str:
    return f"buffers.{writer.memory.members[name]} + (i64){row} * {writer.arg(writer.memory.stride(name, 'row'), '')}"


def add_term(writer: KernelWriter) -> None:
    def keep(y: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
        return [Effect(f"term[{channel}] = {{}};", (value.id,)) for channel, value in enumerate(pixels[0])]

    writer.add_body("find_term", "i64* term, i32 y, i32 x", writer.pixel_body(keep), "One entry's term.")
