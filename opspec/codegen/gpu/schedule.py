"""The GPU's schedules for a stage that writes every position: a strip or a tile for each thread, or a pixel."""

from dataclasses import replace

from opspec.codegen.analysis.access import Borders, Pixel, find_borders
from opspec.codegen.analysis.cases import empty_case, uniform_cases
from opspec.codegen.body import Body
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu import tile_size
from opspec.codegen.gpu.driver import THREADS, Grid, margin_for, write_driver
from opspec.codegen.gpu.strips import choose_strips, write_strips
from opspec.codegen.lower import pixel_pairs
from opspec.codegen.lower.reciprocals import with_reciprocals
from opspec.codegen.lower.tile import Tile
from opspec.ir.expr import Builder
from opspec.ir.nodes import Op

_POSITION = "i32 y, i32 x"


def schedule_gpu(writer: KernelWriter) -> Launch:
    writer.add_body("pixel", _POSITION, writer.pixel_body(writer.store), "Any one pixel.")
    if not writer.variant.schedule.is_tiled:
        return _pixels(writer)
    strips = choose_strips(writer)
    return write_strips(writer, strips) if strips else _tiles(writer)


def _pixels(writer: KernelWriter) -> Launch:
    area = writer.height * writer.width
    width = writer.arg(writer.width, "width")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_THREADS({THREADS}) {{
                const i64 index = block * {THREADS} + thread;
                if (index >= {writer.arg(area, "area")}) return;
                pixel(args, buffers, (u64)index / {width}, (u64)index % {width});
            }}
        }}""")
    return Launch(area.ceil_div(THREADS), THREADS)


def _tiles(writer: KernelWriter) -> Launch:
    cases = [with_reciprocals(case) for case in uniform_cases(writer.pixel)]
    pointwise = writer.program.is_pointwise(writer.stage)
    largest = max(cases, key=lambda case: case.work)
    share = max(round(sum(case.work for case in cases) / max(largest.work, 1)), 1)
    width, height = tile_size.choose_tile(largest, writer.memory, list(writer.stage.stores), pointwise, share)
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
    attempts = " || ".join(f"tile_{number}(args, buffers, y, x)" for number in range(len(cases)))
    band_bits = tile_size.band_bits(largest, writer.memory, width, (writer.height // 2, writer.width // 2))
    grid = Grid(width, writer.graph.convert(height), margin_for(reach + slack, width), band_bits)
    return write_driver(writer, grid, attempts, can_decline)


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
