"""Which schedule a stage gets on the CPU."""

from opspec.codegen.cpu.line_of_sums import parts_of
from opspec.codegen.cpu.loop_choice import choose_runs
from opspec.codegen.cpu.reduction import is_total
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.schedules import LineOfSums, RunningSums, Schedule, Total
from opspec.ir.program import Kind


def choose_for_cpu(writer: KernelWriter) -> Schedule | None:
    """None where the CPU has no schedule of its own, and runs the GPU's."""
    if writer.stage.kind in (Kind.SCAN, Kind.INTEGRAL):
        return RunningSums()
    if writer.stage.kind is not Kind.MAP:
        return Total() if is_total(writer) else None
    if parts := writer.once(parts_of):
        return LineOfSums(choose_runs(parts.finish, 1))
    return choose_runs(writer)
