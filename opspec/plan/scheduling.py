"""From a stage to its schedule, and from a schedule to a kernel's functions."""

from dataclasses import replace
from itertools import accumulate

from opspec.codegen.cpu.choice import choose_for_cpu
from opspec.codegen.cpu.line_of_sums import write_line_of_sums
from opspec.codegen.cpu.reduction import write_total
from opspec.codegen.cpu.runs import write_runs
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.choice import choose_for_gpu
from opspec.codegen.gpu.driver import write_pixels
from opspec.codegen.gpu.reduction import write_reduction, write_scan
from opspec.codegen.gpu.slides import write_slides
from opspec.codegen.gpu.strips import shares_rows, write_strips
from opspec.codegen.gpu.tiles import write_tiles
from opspec.codegen.gpu.walk import write_walk
from opspec.codegen.kernel import Target
from opspec.codegen.schedules import (
    ByScale,
    LineOfSums,
    Parts,
    Pixels,
    Reduction,
    Runs,
    Scan,
    Schedule,
    Slides,
    Strips,
    Tiles,
    Total,
    Walk,
)
from opspec.errors import CompilerBug
from opspec.ir.expr import Expr
from opspec.ir.program import Stage

_MOST_BLOCKS = 2**48  # more than any memory needs, and few enough to add up in 64 bits


def write_parts(writer: KernelWriter, parts: tuple[Stage, ...]) -> tuple[Schedule, Launch]:
    """Each part of a shared launch has a schedule of its own, and a range of the blocks."""
    if len(parts) == 1:
        schedule = choose(writer)
        return schedule, write(writer, schedule)
    schedules, launches = [], []
    for number, stage in enumerate(parts):
        part = writer.beside(stage)
        schedules.append(choose(part))
        with writer.namespace(f"part_{number}"):
            launches.append(write(part, schedules[-1]))
    return Parts(tuple(schedules)), _in_turn(writer, launches)


def _write_by_scale(writer: KernelWriter, schedule: ByScale) -> Launch:
    launches, is_shared = [], shares_rows(writer)
    sides: list[tuple[Schedule, Expr]] = [(schedule.tiles, ~is_shared), (schedule.strips, is_shared)]
    for number, (own, is_taken) in enumerate(sides):
        with writer.namespace(f"part_{number}"):
            launch = write(writer, own)
        launches.append(replace(launch, blocks=is_taken.select(launch.blocks, 0)))
    return _in_turn(writer, launches)


def _in_turn(writer: KernelWriter, launches: list[Launch]) -> Launch:
    """The function that gives each numbered part its range of the blocks."""
    counts = [each.blocks.minimum(_MOST_BLOCKS) for each in launches]
    ends = list(accumulate(counts))
    lines = [f"OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{"]
    for number, (count, end) in enumerate(zip(counts, ends, strict=True)):
        call = f"part_{number}::run_block(args, buffers, block - {writer.arg(end - count, 'first_block')})"
        lines.append(f"    if (block < {writer.arg(end, 'end_block')}) return {call};")
    writer.add_text("\n".join([*lines, "}"]))
    return replace(launches[0], blocks=ends[-1])


def choose(writer: KernelWriter) -> Schedule:
    own = choose_for_cpu(writer) if writer.variant.target is Target.CPU else None
    return own or choose_for_gpu(writer)


def write(writer: KernelWriter, schedule: Schedule) -> Launch:
    match schedule:
        case Pixels():
            return write_pixels(writer)
        case Tiles():
            return write_tiles(writer, schedule)
        case Strips():
            return write_strips(writer, schedule)
        case ByScale():
            return _write_by_scale(writer, schedule)
        case Slides():
            return write_slides(writer, schedule)
        case LineOfSums():
            return write_line_of_sums(writer, schedule)
        case Runs():
            return write_runs(writer, schedule)
        case Reduction():
            return write_reduction(writer, schedule)
        case Total():
            return write_total(writer)
        case Scan():
            return write_scan(writer)
        case Walk():
            return write_walk(writer)
    raise CompilerBug(f"one stage cannot have {schedule}")
