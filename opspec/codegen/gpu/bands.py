"""Lowers `Bands` for a GPU. A block walks down a few columns, with their rows of the table in shared memory."""

from opspec.codegen.emit.bands import BandParts
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.driver import THREADS, add_pixel
from opspec.codegen.gpu.tiles import add_tiles
from opspec.codegen.schedules import Bands, Schedule, Tiles
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op, Type

_BLOCKS_TO_FILL_GPU, _MOST_STEPS = 2000, 8


def write_band_of_tiles(writer: KernelWriter, parts: BandParts, bands: Bands) -> Launch:
    columns, pitch = bands.columns, bands.columns * parts.pixel_bytes
    for name, part, schedule in parts.scheduled(bands):
        part.memory.in_block[parts.table] = pitch
        with writer.namespace(name):
            _write_region(part, schedule, columns)
    capacity, window = bands.rows + int(parts.extra.range.high), parts.extra + 1
    step_rows = (-parts.extra + capacity) // window * window if parts.extreme else writer.graph.convert(bands.rows)
    blocks_across, height = writer.width.ceil_div(columns), parts.reader.height
    tile = bands.reader if isinstance(bands.reader, Tiles) else Tiles(1, 1)
    block_rows = _block_rows(parts.reader, blocks_across, step_rows, tile.height)
    across, rows = writer.arg(blocks_across, "across"), writer.arg(block_rows, "block_rows")
    extra, step = writer.arg(parts.extra, "extra"), writer.arg(step_rows, "step")
    table, each_thread = f"buffers.{writer.memory.members[parts.table]}", f"OPSPEC_THREADS({THREADS})"
    writer.add_text(f"""
        OPSPEC_FN void run_block(const Args& args, Buffers buffers, i64 block) {{
            alignas(16) OPSPEC_SHARED u8 band[{capacity * pitch}];
            const i32 left = block % {across} * {columns};
            const i32 right = min_of<i64>((i64)left + {columns}, {writer.arg(writer.width, "width")});
            const i32 top = min_of<i64>(block / {across} * {rows}, {writer.arg(height - block_rows, "last_top")});
            OPSPEC_KEEP_LOOP for (i32 y = top, end; y < top + {rows}; y = end) {{
                end = y + min_of<i32>({step}, top + {rows} - y);
                {table} = moved_back(band, (i64)y * {pitch} + (i64)left * {parts.pixel_bytes});
                if (y > top) {{
                    {each_thread} move_up<{THREADS}>(band, {step} * {pitch}, {extra} * {pitch}, thread);
                    barrier();
                }}
                const i32 first_missing = y > top ? y + {extra} : y;
                {each_thread} filler::region(args, buffers, first_missing, end + {extra}, left, right, thread);
                barrier();{_sliding(parts, pitch, extra) if parts.extreme else ""}
                {each_thread} reader::region(args, buffers, y, end, left, right, thread);
                barrier();
            }}
        }}""")
    return Launch(blocks_across * height.ceil_div(block_rows), THREADS, (tile.width, tile.height))


def _block_rows(reader: KernelWriter, across: Expr, step: Expr, tile_rows: int) -> Expr:
    """Even shares of whole tiles, as tall as leave enough blocks. The last may overlap the one above it."""
    height = reader.height
    all_steps = (height.ceil_div(step) * across).minimum(2**31) * reader.samples
    tallest = step * (all_steps // _BLOCKS_TO_FILL_GPU).clamp(1, _MOST_STEPS)
    shares = height.ceil_div(tallest).maximum((height % tile_rows > 0).select(2, 1))
    return (height.ceil_div(shares).ceil_div(tile_rows) * tile_rows).minimum(height).maximum(1)


def _sliding(parts: BandParts, pitch: int, extra: str) -> str:
    element = "FourBytes" if parts.element == "u8" else parts.element
    slide = f"slide_extremes<{element}, 1, {parts.combination}>"
    return f"""
                OPSPEC_THREADS({THREADS}) {{
                    const u32 bytes = (right - left) * {parts.pixel_bytes};
                    for (u32 at = thread * sizeof({element}); at < bytes; at += {THREADS} * sizeof({element})) {{
                        {slide}(band + at, 1, {pitch}, {extra} + 1, end - y);
                    }}
                }}
                barrier();"""


def _write_region(writer: KernelWriter, schedule: Schedule, columns: int) -> None:
    """The function in which a block's threads share out a rectangle: first its tiles, then the pixels beside them."""
    add_pixel(writer)
    tiles = _tiles(writer, schedule, columns) if isinstance(schedule, Tiles) else "const i32 begin = left, count = 0;"
    writer.add_text(f"""
        OPSPEC_FN void region({PARAMETERS}, i32 top, i32 bottom, i32 left, i32 right, u32 thread) {{
            {tiles}
            const u32 beside = right - left - count;
            OPSPEC_KEEP_LOOP for (u32 index = thread; index < beside * (bottom - top); index += {THREADS}) {{
                const i32 x = left + index % beside;
                pixel(args, buffers, top + index / beside, x < begin ? x : x + count);
            }}
        }}""")


def _tiles(writer: KernelWriter, tiles: Tiles, columns: int) -> str:
    """The statements that tile `count` columns from `begin`."""
    width, height = tiles.width, tiles.height
    attempts, margin, _ = add_tiles(writer, tiles)
    across = writer.width.minimum(columns).ceil_div(width)
    bits = writer.arg(writer.graph.node(Op.BIT_LENGTH, Type.INT, across - 1), "bits_across")
    end = writer.arg((writer.width - margin).maximum(0) // width * width, "tiled_end")
    return f"""const i32 begin = min_of<i32>(max_of<i32>(left, {margin}), right);
            const i32 count = bottom - top < {height} ? 0 : max_of<i32>(min_of<i32>(right, {end}) - begin, 0);
            const u32 tiles = (u32)(bottom - top + {height - 1}) / {height} << {bits};
            OPSPEC_KEEP_LOOP for (u32 index = thread; index < tiles; index += {THREADS}) {{
                const i32 row = index >> {bits}, column = (index - (row << {bits})) * {width};
                if (column >= count) continue;
                const i32 y = min_of<i32>(top + row * {height}, bottom - {height}), x = begin + column;
                if ({attempts}) continue;
                OPSPEC_KEEP_LOOP for (i32 i = 0; i < {width * height}; ++i) {{
                    pixel(args, buffers, y + i / {width}, x + i % {width});
                }}
            }}"""
