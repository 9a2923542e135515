"""The GPU's schedules for a stage that writes every position: a tile for each thread, or a pixel."""

from dataclasses import replace

from opspec.codegen.analysis.access import Borders, Pixel, column_cases, empty_case, find_borders
from opspec.codegen.body import Body
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu import tile_size
from opspec.codegen.lower import pixel_pairs
from opspec.codegen.lower.reciprocals import with_reciprocals
from opspec.codegen.lower.tile import Tile
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Op

_THREADS = 128
_POSITION = "i32 y, i32 x"


def schedule_gpu(writer: KernelWriter) -> Launch:
    writer.add_body("pixel", _POSITION, writer.pixel_body(writer.store), "Any one pixel.")
    return _tiles(writer) if writer.variant.schedule.is_tiled else _pixels(writer)


def _pixels(writer: KernelWriter) -> Launch:
    area = writer.height * writer.width
    width = writer.arg(writer.width, "width")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_THREADS({_THREADS}) {{
                const i64 index = block * {_THREADS} + thread;
                if (index >= {writer.arg(area, "area")}) return;
                pixel(args, buffers, (u64)index / {width}, (u64)index % {width});
            }}
        }}""")
    return Launch(area.ceil_div(_THREADS), _THREADS)


def _tiles(writer: KernelWriter) -> Launch:
    cases = [with_reciprocals(case) for case in column_cases(writer.pixel)]
    pointwise = writer.program.is_pointwise(writer.stage)
    width, height = tile_size.choose_tile(cases[0], writer.memory, list(writer.stage.stores), pointwise, len(cases))
    if not pointwise and (empty := empty_case(writer.pixel)):
        cases.insert(0, empty)
    slack = writer.word_slack()
    reach, can_decline = 0, False
    for number, case in enumerate(cases):
        borders = find_borders(case, gathers=True)
        body = _smallest_tile(writer, case, borders, slack, width, height)
        if len(body.guards) > width + 1:
            body = _with_one_guard(writer.graph, body)
        reach, can_decline = max(reach, borders.reach), bool(body.guards)
        comment = f"{width} x {height} pixels at once." + (" Declines where a guard fails." if body.guards else "")
        writer.add_body(f"tile_{number}", _POSITION, body, comment, can_decline=True)
    margin = -(-(reach + slack) // width) * width
    attempts = " || ".join(f"tile_{number}(args, buffers, y, x)" for number in range(len(cases)))
    band_bits = tile_size.band_bits(cases[-1], writer.memory, width, (writer.height // 2, writer.width // 2))
    return _driver(writer, attempts, (width, height), band_bits, margin, can_decline)


def _smallest_tile(writer: KernelWriter, case: Pixel, borders: Borders, slack: int, width: int, height: int) -> Body:
    """Try the tile with and without two pixels to a register."""
    x = writer.graph.variable("x", writer.largest_side - 1, multiple=width)
    paired = pixel_pairs.pairable(case) if width % 2 == 0 and borders.reach else frozenset()
    choices = [frozenset(), paired] if len(paired) >= len(case.loads()) // 2 > 0 else [frozenset()]
    tiles = (Tile(case, borders, slack, paired=choice) for choice in choices)
    return min((writer.tile_body(tile, x, width, height, writer.store) for tile in tiles), key=writer.size)


def _with_one_guard(graph: Builder, body: Body) -> Body:
    """A branch for every pixel costs more than testing them all, unless a guard relies on those before it."""
    is_assumed = any(node.name == "assumed" for node in graph.find(body.guards, Op.INTRINSIC))
    if is_assumed or any(graph.reads[guard] for guard in body.guards):
        return body
    return replace(body, guards=(graph.all(graph[guard] for guard in body.guards).id,))


def _driver(
    writer: KernelWriter, attempts: str, tile: tuple[int, int], band_bits: Expr, margin: int, can_decline: bool
) -> Launch:
    """Columns that whole tiles do not cover get their own blocks: a branch in a tile's warp halves its speed.

    Neighbouring threads go down 2 ** `band_bits` tiles before they go across.
    """
    (width, height), band = tile, writer.graph.convert(1) << band_bits
    threads = _THREADS * 2 if width * height == 1 else _THREADS  # a GPU starts only about one block a cycle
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
    if is_banded or height > 1:
        row = f"min_of<i32>({row} * {height}, {writer.arg(writer.height - height, 'last_row')})"
    finish = (
        f"if ({attempts}) return;\n                count = {width * height};"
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
    return Launch(edge_blocks + tiles.ceil_div(threads), threads, (width, height))
