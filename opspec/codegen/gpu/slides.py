"""Lowers `Slides`: a thread walks down a few columns, and updates their sums by two rows at each step."""

from dataclasses import replace

from opspec.codegen.analysis.access import Borders, find_borders
from opspec.codegen.analysis.sliding import Sliding, sliding_of
from opspec.codegen.body import Body
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.column_values import write_preparation
from opspec.codegen.gpu.driver import THREADS, margin_for
from opspec.codegen.gpu.held_values import held_type, keep, stand_in, strip_height, with_prefetch
from opspec.codegen.gpu.tiles import smallest_tile
from opspec.codegen.lower.tile import NO_BORDERS, Tile
from opspec.codegen.schedules import Slides
from opspec.ir.expr import Expr

_SHORTEST, _LONGEST, _LONGEST_FOR_A_WINDOW = 8, 128, 512
_FEWEST_THREADS = 50_000
_ROWS_AT_SIDES = 16  # or a window's: a column there shares no loads, and a long one would finish last


def sums_of(writer: KernelWriter) -> Sliding | None:
    return sliding_of(writer.pixel)


def write_slides(writer: KernelWriter, slides: Slides) -> Launch:
    sliding, width, slack = writer.once(sums_of), slides.width, writer.word_slack()
    assert sliding
    with writer.by_elements(), writer.namespace("column"):
        _write_walk(writer, sliding, 1, NO_BORDERS, NO_BORDERS)
    borders = [replace(find_borders(each, gathers=True), near=frozenset()) for each in (sliding.term, sliding.rest)]
    with writer.namespace("strip"):
        _write_walk(writer, sliding, width, *borders)
    margin = margin_for(max(each.reach for each in borders) + slack, width)
    rows = _strip_rows(writer, width, sliding.rows)
    return _write_driver(writer, width, rows, rows.minimum(sliding.rows.maximum(_ROWS_AT_SIDES)), margin)


def _strip_rows(writer: KernelWriter, width: int, window: Expr) -> Expr:
    """A strip starts by adding up a whole window, so it is two of those long even if that leaves fewer threads."""
    most = strip_height(writer, width, _SHORTEST, _LONGEST_FOR_A_WINDOW, _FEWEST_THREADS)
    rows = strip_height(writer, width, _SHORTEST, _LONGEST).maximum(most.minimum(window * 2))
    return writer.height.ceil_div(writer.height.ceil_div(rows)).clamp(1, _LONGEST_FOR_A_WINDOW)


def _write_walk(
    writer: KernelWriter, sliding: Sliding, width: int, term_borders: Borders, rest_borders: Borders
) -> None:
    graph, slack, count = writer.graph, writer.word_slack(), width * len(sliding.loads)
    x, element = graph.variable("x", writer.largest_side - 1, multiple=width), held_type(graph, sliding.loads)
    term = smallest_tile(writer, Tile(sliding.term, term_borders, slack), x, width, 1, keep)
    given = {
        load: [stand_in(graph, load, f"sums[{column * len(sliding.loads) + place}]") for column in range(width)]
        for place, load in enumerate(sliding.loads)
    }
    rest = writer.tile_body(Tile(sliding.rest, rest_borders, slack, given=given), x, width, 1, writer.store)
    guards = term.guards + rest.guards
    if not {sliding.term.y, sliding.rest.y}.isdisjoint(graph.cone(guards)):
        return _write_walk(writer, sliding, width, NO_BORDERS, NO_BORDERS)
    writer.add_body("fits", "i32 x", Body((), guards), "Declines near the sides.", can_decline=True)
    parameters = f"const Columns& columns, {element}* kept, i32 row, i32 x"
    row = with_prefetch(writer, Body(term.effects)) if sliding.has_wide_rows else Body(term.effects)
    row = write_preparation(writer, row, sliding.term.y, x.id)
    writer.add_body("from_row", parameters, row, "What one row adds to the sums.")
    writer.add_body("finish", f"const {element}* sums, i32 y, i32 x", Body(rest.effects), "From the sums.")
    each, last = f"OPSPEC_UNROLL for (i32 i = 0; i < {count}; ++i)", writer.arg(sliding.rows - 1, "last_row")
    return writer.add_text(f"""
        OPSPEC_FN bool walk({PARAMETERS}, i32 top, i32 bottom, i32 x) {{
            if (!fits(args, buffers, x)) return false;
            Columns columns = {{}};
            prepare(args, buffers, columns, x);
            {element} sums[{count}] = {{}}, entering[{count}], leaving[{count}];
            OPSPEC_LONG_LOOP(2) for (i32 row = top; row < top + {last}; ++row) {{
                from_row(args, buffers, columns, entering, row, x);
                {each} sums[i] += entering[i];
            }}
            OPSPEC_KEEP_LOOP for (i32 y = top; y < bottom; ++y) {{
                from_row(args, buffers, columns, entering, y + {last}, x);
                from_row(args, buffers, columns, leaving, y, x);
                {each} sums[i] += entering[i];
                finish(args, buffers, sums, y, x);
                {each} sums[i] -= leaving[i];
            }}
            return true;
        }}""")


def _write_driver(writer: KernelWriter, width: int, rows: Expr, edge_rows: Expr, margin: int) -> Launch:
    """The columns at the sides slide too, one to a thread, in blocks of their own."""
    across, down = (writer.width - 2 * margin).maximum(0) // width, writer.height.ceil_div(rows)
    edge_columns = writer.width - across * width
    counts = across * down, edge_columns * writer.height.ceil_div(edge_rows)
    strips, columns = (count.clamp(0, 2**31 - 1) for count in counts)
    edge_blocks = columns.ceil_div(THREADS)
    first_strip_block, height = writer.arg(edge_blocks, "edge_blocks"), writer.arg(writer.height, "height")
    strip_rows, column_rows = writer.arg(rows, "rows"), writer.arg(edge_rows, "edge_rows")
    writer.add_text(f"""
        OPSPEC_FN void run_thread({PARAMETERS}, i32 block, u32 thread) {{
            i32 top, bottom, x, count = 1;
            if (block < {first_strip_block}) {{
                const u32 index = (u32)block * {THREADS} + thread;
                if (index >= (u32){writer.arg(columns, "columns")}) return;
                const i32 band = {writer.quotient("index", edge_columns, "edge")};
                top = band * {column_rows};
                bottom = min_of<i32>(top + {column_rows}, {height});
                x = index - band * {writer.arg(edge_columns, "edge_columns")};
                if (x >= {margin}) x += {writer.arg(across * width, "tiled_columns")};
            }} else {{
                const u32 index = (u32)(block - {first_strip_block}) * {THREADS} + thread;
                if (index >= (u32){writer.arg(strips, "strips")}) return;
                const i32 band = {writer.quotient("index", across, "across")};
                top = band * {strip_rows};
                bottom = min_of<i32>(top + {strip_rows}, {height});
                x = {margin} + (index - band * {writer.arg(across, "across")}) * {width};
                if (strip::walk(args, buffers, top, bottom, x)) return;
                count = {width};
            }}
            OPSPEC_KEEP_LOOP for (i32 i = 0; i < count; ++i) column::walk(args, buffers, top, bottom, x + i);
        }}

        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_THREADS({THREADS}) run_thread(args, buffers, (i32)block, thread);
        }}""")
    return Launch(edge_blocks + strips.ceil_div(THREADS), THREADS, (width, 1))
