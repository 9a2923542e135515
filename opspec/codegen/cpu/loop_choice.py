"""How many rows the CPU's runs take at once, and by which kind of loop."""

from opspec.codegen.cpu.lookup import as_lookup
from opspec.codegen.cpu.loop import over_elements
from opspec.codegen.cpu.plain import suits_compiler
from opspec.codegen.cpu.row_cases import RowCases
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.schedules import RunLoop, Runs

_NODE_BUDGET = 520  # the compiler's time grows faster than the loop


def choose_runs(writer: KernelWriter, height: int | None = None) -> Runs:
    row = writer.once(RowCases)
    height = height or _height(row)
    return Runs(height, tuple(_loop_kind(row, number, height) for number in range(len(row.cases))))


def _height(row: RowCases) -> int:
    """Several rows at once, where they share loads or row sums."""
    if row.is_pointwise or not row.can_take_several_rows:
        return 1
    largest = max(range(len(row.cases)), key=lambda number: row.cases[number].pixel.work)
    if not row.shares_rows(largest):
        return 1
    one, two = row.work(largest, 1), row.work(largest, 2)
    return next((height for height in (4, 2) if one + (height - 1) * (two - one) <= _NODE_BUDGET), 1)


def _loop_kind(row: RowCases, number: int, height: int) -> RunLoop:
    loop, _ = row.loop(number, row.height(number, height))
    flat = over_elements(loop) or loop
    if len(row.cases) == 1 and as_lookup(flat):
        return RunLoop.LOOKUP
    return RunLoop.PLAIN if suits_compiler(flat) else RunLoop.VECTORS
