"""Which schedule a stage gets on the CPU."""

from opspec.codegen.cpu.line_of_sums import parts_of
from opspec.codegen.cpu.loop_choice import choose_runs
from opspec.codegen.cpu.reduction import is_total
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.schedules import Bands, LineOfSums, RunningSums, Schedule, Total
from opspec.ir.program import Kind

_BAND_COLUMNS, _BAND_ROWS = 2048, 16  # the processor fetches ahead well only along long rows


def choose_for_cpu(writer: KernelWriter) -> Schedule | None:
    """None where the CPU has no schedule of its own, and runs the GPU's."""
    if writer.stage.kind in (Kind.SCAN, Kind.INTEGRAL):
        return RunningSums()
    if writer.stage.kind is not Kind.MAP:
        return Total() if is_total(writer) else None
    if not writer.stage.band and (parts := writer.once(parts_of)):
        return LineOfSums(choose_runs(parts.finish, 1))
    return choose_runs(writer)


def band_of_runs(filler: Schedule, reader: Schedule) -> Bands:
    return Bands(filler, reader, _BAND_COLUMNS, _BAND_ROWS)
