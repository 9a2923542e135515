"""From a stage to its schedule, and from a schedule to a kernel's functions."""

from dataclasses import replace
from itertools import accumulate

from opspec.codegen.cpu.bands import write_band_of_runs
from opspec.codegen.cpu.choice import band_of_runs, choose_for_cpu
from opspec.codegen.cpu.line_of_sums import write_line_of_sums
from opspec.codegen.cpu.reduction import write_total
from opspec.codegen.cpu.running_sums import write_running_sums
from opspec.codegen.cpu.runs import write_runs
from opspec.codegen.emit.bands import BandParts, band_parts
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.bands import write_band_of_tiles
from opspec.codegen.gpu.choice import band_of_tiles, choose_for_gpu
from opspec.codegen.gpu.driver import THREADS_OF_A_SEQUENCE, is_in_sequence, write_pixels
from opspec.codegen.gpu.reduction import write_reduction
from opspec.codegen.gpu.scan import write_scan
from opspec.codegen.gpu.slides import write_slides
from opspec.codegen.gpu.stacks import are_loops_within, write_stacks
from opspec.codegen.gpu.strips import shares_rows, write_strips
from opspec.codegen.gpu.tiles import write_tiles
from opspec.codegen.gpu.walk import write_walk
from opspec.codegen.kernel import Target
from opspec.codegen.schedules import (
    Bands,
    ByLength,
    ByScale,
    LineOfSums,
    Parts,
    Pixels,
    Reduction,
    RunningSums,
    Runs,
    Scan,
    Schedule,
    Slides,
    Stacks,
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
    if writer.stage.band:
        return _write_bands(writer, band_parts(writer, parts))
    schedules, launches = [], []
    for number, stage in enumerate(parts):
        part = writer.beside(stage)
        schedules.append(choose(part))
        with writer.namespace(f"part_{number}"):
            launches.append(write(part, schedules[-1]))
    if is_in_sequence(writer):
        return Parts(tuple(schedules), is_sequence=True), _in_sequence(writer, launches)
    return Parts(tuple(schedules)), _in_turn(writer, launches)


def _write_bands(writer: KernelWriter, parts: BandParts) -> tuple[Bands, Launch]:
    filler, reader = choose(parts.filler), choose(parts.reader)
    if writer.variant.target is Target.CPU:
        bands = band_of_runs(filler, reader)
        return bands, write_band_of_runs(writer, parts, bands)
    bands = band_of_tiles(parts, filler, reader)
    return bands, write_band_of_tiles(writer, parts, bands)


def _in_sequence(writer: KernelWriter, launches: list[Launch]) -> Launch:
    """The function with which a sample's one block takes all the blocks of each numbered part."""
    lines = [f"OPSPEC_FN void run_block({PARAMETERS}, i64) {{"]
    for number, launch in enumerate(launches):
        each_block = f"for (i64 block = 0; block < {writer.arg(launch.blocks, 'blocks')}; ++block)"
        lines += [f"    {each_block} part_{number}::run_block(args, buffers, block);", "    barrier();"]
    writer.add_text("\n".join([*lines, "}"]))
    return Launch(writer.graph.convert(1), THREADS_OF_A_SEQUENCE)


def _write_either(writer: KernelWriter, condition: Expr, if_true: Schedule, if_false: Schedule) -> Launch:
    launches, sides = [], [(if_false, ~condition), (if_true, condition)]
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
        case Stacks():
            return write_stacks(writer, schedule)
        case Strips():
            return write_strips(writer, schedule)
        case ByScale():
            return _write_either(writer, shares_rows(writer), schedule.strips, schedule.tiles)
        case ByLength():
            longest = max(schedule.wide.unrolled_turns, default=0)
            are_short = are_loops_within(writer, longest - 1)  # other columns may take one more turn
            return _write_either(writer, are_short, schedule.wide, schedule.narrow)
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
        case RunningSums():
            return write_running_sums(writer)
        case Walk():
            return write_walk(writer)
    raise CompilerBug(f"one stage cannot have {schedule}")
