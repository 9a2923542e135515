"""Lowers `Strips`: a thread walks down a strip, and keeps what it has made of the last few source rows."""

from dataclasses import replace

from opspec.codegen.analysis.access import find_borders
from opspec.codegen.analysis.row_window import RowWindow, row_window
from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.column_values import write_preparation
from opspec.codegen.gpu.driver import Grid, add_pixel, margin_for, write_driver
from opspec.codegen.gpu.held_values import held_type, keep, stand_in, strip_height, with_prefetch
from opspec.codegen.gpu.tiles import smallest_tile
from opspec.codegen.kernel import Target
from opspec.codegen.lower.cheaper_instructions import reduce_strength
from opspec.codegen.lower.tile import Tile
from opspec.codegen.schedules import Strips
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op

_SHORTEST, _LONGEST = 4, 64
_LIGHT_ROW = 12  # operations on pixels, for each value


def window_of(writer: KernelWriter) -> RowWindow | None:
    return row_window(writer.pixel)


def shares_rows(writer: KernelWriter) -> Expr:
    """Whether four rows of the result need under three new source rows, or under seven if those are costly to make."""
    graph, window, rows = writer.graph, writer.once(window_of), writer.height - 1
    assert window
    top, bottom = (graph.substitute([window.first], {writer.pixel.y: y.id})[0] for y in (graph.convert(0), rows))
    on_pixels = sum(graph.reads[index] for index in graph.cone(window.reduced.values))
    most = 7 if on_pixels > _LIGHT_ROW * len(window.reduced.values) else 3
    return graph.arithmetic(Op.ABS, graph[bottom] - graph[top]) * 4 < rows * most


def write_strips(writer: KernelWriter, strips: Strips) -> Launch:
    add_pixel(writer)
    graph, window, width = writer.graph, writer.once(window_of), strips.width
    assert window
    reduced, count = window.reduced, width * len(window.reduced.values)
    element, position = held_type(graph, reduced.values), held_type(graph, [reduced.y])
    x = graph.variable("x", writer.largest_side - 1, multiple=width)
    borders, slack = replace(find_borders(reduced, gathers=True), near=frozenset()), writer.word_slack()
    parameters = f"{element}* kept, {position} row, i32 x"
    inner = smallest_tile(writer, Tile(reduced, borders, slack), x, width, 1, keep)
    inner = write_preparation(writer, with_prefetch(writer, inner), reduced.y, x.id)
    comment = "A source row away from the sides."
    writer.add_body("inner_row", f"const Columns& columns, {parameters}", inner, comment, can_decline=True)
    first = Body((Effect("first = {};", tuple(reduce_strength(graph, [window.first], Target.GPU))),))
    writer.add_body("find_first", f"{position}& first, i32 y", first, "The first source row that a row needs.")
    combined, comment = _combined(writer, window, width, x), f"{width} pixels, from their source rows."
    writer.add_body("combine", f"const {element} (*window)[{count}], i32 y, i32 x", combined, comment)
    with writer.by_elements():
        writer.add_body("any_row", parameters, writer.tile_body(Tile(reduced), x, width, 1, keep), "Any source row.")
    height, rows = strip_height(writer, width, _SHORTEST, _LONGEST), window.rows
    moved_up = f"window[i / {count}][i % {count}] = window[i / {count} + 1][i % {count}];"
    writer.add_text(f"""
        OPSPEC_FN bool strip({PARAMETERS}, i32 top, i32 x) {{
            {element} window[{rows}][{count}] = {{}};
            {position} first = 0;
            Columns columns = {{}};
            const bool is_inner = prepare(args, buffers, columns, x);
            OPSPEC_KEEP_LOOP for (i32 y = top; y < top + {writer.arg(height, "rows")}; ++y) {{
                const i64 before = first;
                find_first(args, buffers, first, y);
                const i32 missing = y > top && (u64)(first - before) < {rows} ? first - before : {rows};
                OPSPEC_KEEP_LOOP for (i32 place = {rows} - missing; place < {rows}; ++place) {{
                    OPSPEC_UNROLL for (i32 i = 0; i < {(rows - 1) * count}; ++i) {moved_up}
                    if (is_inner && inner_row(args, buffers, columns, window[{rows - 1}], first + place, x)) continue;
                    any_row(args, buffers, window[{rows - 1}], first + place, x);
                }}
                combine(args, buffers, window, y, x);
            }}
            return true;
        }}""")
    grid = Grid(width, height, margin_for(borders.reach + slack, width), graph.convert(0))
    return write_driver(writer, grid, "strip(args, buffers, y, x)", can_decline=False)


def _combined(writer: KernelWriter, window: RowWindow, width: int, x: Expr) -> Body:
    graph, count = writer.graph, len(window.reduced.values)
    given = {
        index: [stand_in(graph, index, f"window[{row}][{column * count + place}]") for column in range(width)]
        for index, (row, place) in window.uses.items()
    }
    return writer.tile_body(Tile(writer.pixel, given=given), x, width, 1, writer.store)
