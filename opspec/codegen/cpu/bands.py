"""Lowers `Bands` for the CPU. A block's band is the first rows of its own part of the table, which stay cached."""

from opspec.codegen.cpu.runs import RECTANGLE, write_blocks, write_region
from opspec.codegen.emit.bands import BandParts
from opspec.codegen.emit.writer import KernelWriter, Launch
from opspec.codegen.kernel import BUILT_APART
from opspec.codegen.schedules import Bands, Runs, Schedule
from opspec.ir.program import symbol_name

_WINDOWS_IN_A_BLOCK = 4  # a block starts by filling a whole window
_SHORT_WINDOW = 8  # the taller blocks of a longer one are half as wide, so that they are enough for many threads
_WHOLE_RUNS = 8  # rows
_SLID_BYTES = 1024  # of a row at once


def write_band_of_runs(writer: KernelWriter, parts: BandParts, bands: Bands) -> Launch:
    columns = (parts.extra > _SHORT_WINDOW).select(bands.columns // 2, bands.columns)
    for name, part, runs in parts.scheduled(bands):
        with writer.namespace(name):
            columns = columns.minimum(_write_part(part, runs))
    unit = parts.extra + 1 if parts.extreme else writer.graph.convert(_WHOLE_RUNS)
    step_rows = parts.extra.maximum(bands.rows).ceil_div(unit) * unit
    block_rows = (parts.extra * _WINDOWS_IN_A_BLOCK).maximum(step_rows * 2).ceil_div(step_rows) * step_rows
    table = f"buffers.{writer.memory.members[parts.table]}"
    extra, step = writer.arg(parts.extra, "extra"), writer.arg(step_rows, "step")
    pitch = writer.arg(writer.graph.symbol(symbol_name(parts.table, "row_stride"), 0, 2**62), "pitch")
    writer.add_text(f"""
        OPSPEC_FN void region(const Args& args, Buffers buffers, {RECTANGLE}) {{
            u8* const band = {table} + top * {pitch} + left * {parts.pixel_bytes};
            const i64 bytes = (right - left) * {parts.pixel_bytes};
            for (i64 y = top;; y += {step}) {{
                const i64 end = min_of<i64>(y + {step}, bottom);
                filler::apart(args, buffers, y == top ? y : y + {extra}, end + {extra}, left, right);\
{_sliding(parts, pitch, extra) if parts.extreme else ""}
                reader::apart(args, buffers, y, end, left, right);
                if (end == bottom) return;
                for (i64 row = 0; row < {extra}; ++row) {{
                    __builtin_memcpy(band + row * {pitch}, band + (row + {step}) * {pitch}, bytes);
                }}
                {table} = moved_back({table}, (i64){step} * {pitch});
            }}
        }}""")
    return Launch(write_blocks(parts.reader, block_rows, writer.width.minimum(columns), "region"), 1)


def _write_part(writer: KernelWriter, runs: Schedule) -> int:
    assert isinstance(runs, Runs)
    widest = write_region(writer, runs)
    writer.add_text(f"""
        {BUILT_APART}(const Args& given_args, const Buffers& given_buffers, {RECTANGLE}) {{
            const Args args = given_args;  // copies that no store can alias
            const Buffers buffers = given_buffers;
            region(args, buffers, top, bottom, left, right);
        }}""")
    return widest


def _sliding(parts: BandParts, pitch: str, extra: str) -> str:
    size = parts.filler.memory.dtype(parts.table).size
    slide = f"slide_extremes<{parts.element}, {_SLID_BYTES // size}, {parts.combination}>"
    return f"""
                for (i64 done = 0; done < bytes; done += {_SLID_BYTES}) {{
                    const i32 count = min_of<i64>(bytes - done, {_SLID_BYTES}) / {size};
                    {slide}(band + done, count, {pitch}, {extra} + 1, end - y);
                }}"""
