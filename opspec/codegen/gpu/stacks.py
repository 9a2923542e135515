"""Lowers `Stacks`: for each case of the stage, a function that prepares its columns and then takes tiles down them."""

from opspec.codegen.analysis.access import find_borders
from opspec.codegen.analysis.read_patterns import counters_along_row
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.column_values import write_preparation
from opspec.codegen.gpu.driver import POSITION, Grid, add_pixel, margin_for, write_driver
from opspec.codegen.gpu.held_values import strip_height
from opspec.codegen.gpu.tiles import tile_cases
from opspec.codegen.lower.tile import Tile
from opspec.codegen.schedules import Stacks
from opspec.ir.expr import Expr

_TALLEST = 16


def are_loops_within(writer: KernelWriter, turns: int) -> Expr:
    """Whether the loops along a row are that short in the middle of the image."""
    graph, pixel = writer.graph, writer.pixel
    middle = {pixel.y: (writer.height // 2).id, pixel.x: (writer.width // 2).id}
    counters = counters_along_row(pixel, writer.memory)
    bounds = (graph.substitute(graph.nodes[counter].operands, middle) for counter in counters)
    lengths = (graph[end] - graph[begin] for begin, end in bounds)
    return graph.all(length <= turns for length in lengths if graph.is_uniform(length.id))


def write_stacks(writer: KernelWriter, stacks: Stacks) -> Launch:
    add_pixel(writer)
    width, height, slack = stacks.width, stacks.height, writer.word_slack()
    x = writer.graph.variable("x", writer.largest_side - 1, multiple=width)
    rows = strip_height(writer, width, height, _TALLEST if width == 1 else _TALLEST // 2).ceil_div(height) * height
    cases, reach = tile_cases(writer, stacks.unrolled_turns), 0
    for number, case in enumerate(cases):
        borders = find_borders(case, gathers=True)
        reach = max(reach, borders.reach)
        with writer.namespace(f"case_{number}"):
            body = writer.tile_body(Tile(case, borders, slack), x, width, height, writer.store)
            body, comment = write_preparation(writer, body, case.y, x.id), f"{width} x {height} pixels at once."
            writer.add_body("tile", f"const Columns& columns, {POSITION}", body, comment, can_decline=True)
            writer.add_text(f"""
                OPSPEC_FN bool stack({PARAMETERS}, i32 top, i32 x) {{
                    Columns columns = {{}};
                    if (!prepare(args, buffers, columns, x)) return false;
                    OPSPEC_KEEP_LOOP for (i32 y = top; y < top + {writer.arg(rows, "rows")}; y += {height}) {{
                        if (!tile(args, buffers, columns, y, x)) return false;
                    }}
                    return true;
                }}""")
    attempts = " || ".join(f"case_{number}::stack(args, buffers, y, x)" for number in range(len(cases)))
    grid = Grid(width, rows, margin_for(reach + slack, width), writer.graph.convert(0))
    return write_driver(writer, grid, attempts, can_decline=True)
