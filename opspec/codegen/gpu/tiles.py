"""Lowers `Tiles`: a function for each case of the stage, which declines where a guard fails."""

from dataclasses import replace
from functools import partial

from opspec.codegen.analysis.access import Borders, Pixel, find_borders
from opspec.codegen.analysis.cases import empty_case, outside_case, uniform_cases
from opspec.codegen.analysis.read_patterns import only_shifts_pixels, reads_across_rows
from opspec.codegen.body import Body
from opspec.codegen.emit.writer import KernelWriter, Launch, Writes
from opspec.codegen.gpu import tile_size
from opspec.codegen.gpu.driver import POSITION, Grid, add_pixel, margin_for, write_driver
from opspec.codegen.intrinsics import Intrinsic
from opspec.codegen.lower import pixel_pairs
from opspec.codegen.lower.bounded_planes import with_bounded_planes
from opspec.codegen.lower.exchanges import with_exchanges_by_adding
from opspec.codegen.lower.grouped_turns import with_turns_grouped
from opspec.codegen.lower.narrow_loops import with_narrow_loops
from opspec.codegen.lower.narrow_sums import with_narrow_sums
from opspec.codegen.lower.ordinary_quotients import with_ordinary_quotients
from opspec.codegen.lower.reciprocals import with_reciprocals
from opspec.codegen.lower.tile import Tile
from opspec.codegen.schedules import Tiles
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import Op

_LIGHT_PIXEL = 48  # instructions


def tile_cases(writer: KernelWriter, unrolled_turns: tuple[int, ...] = ()) -> list[Pixel]:
    """A case with a loop along a row comes after one for each of the `unrolled_turns`, which takes loops that short."""
    cases = []
    for case in uniform_cases(writer.pixel, by_regions=True):
        case = with_ordinary_quotients(with_reciprocals(with_bounded_planes(case, writer.height, writer.width)))
        case = with_narrow_loops(case)
        grouped = partial(with_turns_grouped, case, writer.memory, writer.word_slack(), writer.width_of)
        looped = grouped()
        cases += [*(map(grouped, unrolled_turns) if looped.guarded else ()), looped]
    return list(map(with_narrow_sums, cases))


def largest_case(writer: KernelWriter) -> Pixel:
    return max(writer.once(tile_cases), key=lambda case: case.work)


def write_tiles(writer: KernelWriter, tiles: Tiles) -> Launch:
    add_pixel(writer)
    attempts, margin, can_decline = add_tiles(writer, tiles)
    largest = writer.once(largest_case)
    band_bits = tile_size.band_bits(largest, writer.memory, tiles.width, (writer.height // 2, writer.width // 2))
    grid = Grid(tiles.width, writer.graph.convert(tiles.height), margin, band_bits)
    is_alone_on_bytes = writer.memory.holds_only_bytes and not writer.stage.launch
    is_light = writer.is_pointwise and is_alone_on_bytes and largest.work <= _LIGHT_PIXEL
    return replace(write_driver(writer, grid, attempts, can_decline), is_light=is_light)


def add_tiles(writer: KernelWriter, tiles: Tiles) -> tuple[str, int, bool]:
    """The text that tries each case, the columns at each side that they are not for, and whether all may decline."""
    width, height = tiles.width, tiles.height
    cases, is_warp = list(writer.once(tile_cases)), reads_across_rows(writer.pixel, writer.memory)
    if not writer.is_pointwise and not is_warp and (empty := empty_case(writer.pixel)):
        cases.insert(0, empty)
    else:  # a warp's test is costly, so only a tile which the others have declined pays for it
        warps = [case for case in cases if reads_across_rows(case, writer.memory) and find_borders(case, True).idle]
        cases += filter(None, map(outside_case, warps))
    slack, x = writer.word_slack(), writer.graph.variable("x", writer.largest_side - 1, multiple=width)
    reach, can_decline = 0, False
    guarded = [(case, find_borders(case, gathers=True)) for case in cases]
    if _has_wide_borders(writer, guarded):
        guarded.append((writer.once(largest_case), Borders(frozenset(), frozenset(), 0)))
    for number, (case, borders) in enumerate(guarded):
        body = smallest_tile(writer, Tile(case, borders, slack), x, width, height, writer.store)
        if len(body.guards) > width + 1 and not case.after_loops:
            body = _with_one_guard(writer.graph, body)
        reach, can_decline = max(reach, borders.reach), bool(body.guards)
        comment = f"{width} x {height} pixels at once." + (" Declines where a guard fails." if body.guards else "")
        writer.add_body(f"tile_{number}", POSITION, body, comment, can_decline=True)
    attempts = " || ".join(f"tile_{number}(args, buffers, y, x)" for number in range(len(guarded)))
    return attempts, margin_for(reach + slack, width), can_decline


def _has_wide_borders(writer: KernelWriter, guarded: list[tuple[Pixel, Borders]]) -> bool:
    """As in a pad. Its border's pixels then get a tile too: one after another, each would wait for its load."""
    (case, borders), *others = guarded
    is_shifted_by_call = bool(borders.idle) and not borders.reach
    return not others and is_shifted_by_call and only_shifts_pixels(case, writer.memory, list(writer.stage.stores))


def smallest_tile(writer: KernelWriter, tile: Tile, x: Expr, width: int, height: int, writes: Writes) -> Body:
    """Try the tile with and without two pixels to a register."""
    graph = writer.graph
    paired = pixel_pairs.pairable(tile.pixel) if width % 2 == 0 and tile.borders.reach else frozenset()
    operations = sum(len(graph.nodes[index].operands) - 1 for index in paired)
    choices = [frozenset(), paired] if operations >= len(tile.pixel.loads()) // 2 > 0 else [frozenset()]
    tiles = (replace(tile, paired=choice, guarded_columns=set()) for choice in choices)
    body = min((writer.tile_body(each, x, width, height, writes) for each in tiles), key=writer.size)
    if len(choices) == 1:
        return body
    largest = pixel_pairs.largest_compared(graph, paired)
    return body.with_operands(with_exchanges_by_adding(graph, body.operands, largest))


def _with_one_guard(graph: Builder, body: Body) -> Body:
    """A branch for every pixel costs more than testing them all, unless a guard relies on those before it."""
    is_assumed = any(node.name == Intrinsic.ASSUMED.function for node in graph.find(body.guards, Op.INTRINSIC))
    if is_assumed or any(graph.reads[guard] for guard in body.guards):
        return body
    return replace(body, guards=(graph.all(graph[guard] for guard in body.guards).id,))
