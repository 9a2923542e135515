"""Handing out a stage's pixels or tiles to threads, and the columns that tiles leave to single pixels."""

from dataclasses import dataclass

from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.ir.expr import Expr

THREADS, THREADS_OF_A_SEQUENCE = 128, 256
POSITION = "i32 y, i32 x"


@dataclass(frozen=True)
class Grid:
    """Tiles start `margin` columns from each side. Threads go down 2 ** `band_bits` tiles before they go across."""

    width: int
    height: Expr
    margin: int
    band_bits: Expr


def margin_for(reach: int, width: int) -> int:
    return -(-reach // width) * width


def add_pixel(writer: KernelWriter) -> None:
    writer.add_body("pixel", POSITION, writer.pixel_body(writer.store), "Any one pixel.")


def is_in_sequence(writer: KernelWriter) -> bool:
    return bool(writer.stage.launch and writer.stage.launch.is_sequence)


def write_pixels(writer: KernelWriter) -> Launch:
    add_pixel(writer)
    area, threads = writer.height * writer.width, THREADS_OF_A_SEQUENCE if is_in_sequence(writer) else THREADS
    width = writer.arg(writer.width, "width")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_THREADS({threads}) {{
                const i64 index = block * {threads} + thread;
                if (index >= {writer.arg(area, "area")}) return;
                pixel(args, buffers, (u64)index / {width}, (u64)index % {width});
            }}
        }}""")
    return Launch(area.ceil_div(threads), threads)


def write_driver(writer: KernelWriter, grid: Grid, attempts: str, can_decline: bool) -> Launch:
    """Columns that whole tiles do not cover get their own blocks: a branch in a tile's warp halves its speed."""
    width, height, margin, band_bits = grid.width, grid.height, grid.margin, grid.band_bits
    band, fewest_rows = writer.graph.convert(1) << band_bits, int(height.range.low)
    is_light = width * fewest_rows == 1  # a GPU starts only about one block a cycle
    threads = THREADS * 2 if is_light and not writer.stage.launch else THREADS
    across = (writer.width - 2 * margin).maximum(0) // width
    down = writer.height.ceil_div(band * height) * band
    across = ((writer.height >= height) & (across * down < 2**31)).select(across, 0)
    tiles = (across * down).minimum(2**31 - 1)
    edge_columns = writer.width - across * width
    edge_pixels = (edge_columns * writer.height).clamp(0, 2**31 - 1)
    edge_blocks = edge_pixels.ceil_div(threads)
    first_tile_block = writer.arg(edge_blocks, "edge_blocks")
    row, place = "row", "index"
    if is_banded := writer.graph.constant(band_bits.id) != 0:
        bits = writer.arg(band_bits, "band_bits")
        row, place = f"(row << {bits} | (index & {writer.arg(band - 1, 'band_mask')}))", f"(index >> {bits})"
    if is_banded or height.range.high > 1:
        row = f"min_of<i32>({row} * {writer.arg(height, 'rows')}, {writer.arg(writer.height - height, 'last_row')})"
    finish = (
        f"if ({attempts}) return;\n                count = {writer.arg(height * width, 'count')};"
        if can_decline
        else f"{attempts};\n                return;"
    )
    writer.add_text(f"""
        OPSPEC_FN void run_thread({PARAMETERS}, i32 block, u32 thread) {{
            i32 y, x, count = 1;
            if (block < {first_tile_block}) {{  // one pixel of the columns at the sides
                const u32 index = (u32)block * {threads} + thread;
                if (index >= (u32){writer.arg(edge_pixels, "edge_pixels")}) return;
                y = {writer.quotient("index", edge_columns, "edge")};
                x = index - y * {writer.arg(edge_columns, "edge_columns")};
                if (x >= {margin}) x += {writer.arg(across * width, "tiled_columns")};
            }} else {{
                const u32 index = (u32)(block - {first_tile_block}) * {threads} + thread;
                if (index >= (u32){writer.arg(tiles, "tiles")}) return;
                const i32 row = {writer.quotient(place, across, "across")};
                y = {row};
                x = {margin} + ({place} - row * {writer.arg(across, "across")}) * {width};
                {finish}
            }}
            OPSPEC_KEEP_LOOP for (i32 i = 0; i < count; ++i) pixel(args, buffers, y + i / {width}, x + i % {width});
        }}

        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_THREADS({threads}) run_thread(args, buffers, (i32)block, thread);
        }}""")
    return Launch(edge_blocks + tiles.ceil_div(threads), threads, (width, fewest_rows))
