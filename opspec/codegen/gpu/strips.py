"""Lowers `Strips`: a thread walks down a strip, and keeps what it has made of the last few source rows."""

from opspec.codegen.analysis.access import Pixel, find_borders
from opspec.codegen.analysis.row_window import RowWindow, row_window
from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.record import C_TYPES, holding
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.driver import Grid, add_pixel, margin_for, write_driver
from opspec.codegen.kernel import Target
from opspec.codegen.lower.cheaper_instructions import reduce_strength
from opspec.codegen.lower.tile import Tile
from opspec.codegen.schedules import Strips
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import NodeId, Op, Type
from opspec.ir.ranges import hull

_SHORTEST, _LONGEST = 4, 64
_THREADS_TO_FILL_GPU = 200_000
_UNUSED = "[[maybe_unused]]"  # an exported library builds with warnings on


def window_of(writer: KernelWriter) -> RowWindow | None:
    return row_window(writer.pixel)


def write_strips(writer: KernelWriter, strips: Strips) -> Launch:
    add_pixel(writer)
    graph, window, width = writer.graph, writer.once(window_of), strips.width
    assert window
    reduced, rows, count = window.reduced, window.rows, width * len(window.reduced.values)
    element, position = _c_type(graph, reduced.values), _c_type(graph, [reduced.y])
    x = graph.variable("x", writer.largest_side - 1, multiple=width)
    borders, slack = find_borders(reduced, gathers=True), writer.word_slack()

    parameters = f"{element}* kept, {position} row, {_UNUSED} i32 x"
    inner = writer.tile_body(Tile(reduced, borders, slack), x, width, 1, _keep)
    _write_inner_row(writer, inner, reduced, parameters)
    with writer.by_elements():
        outer = writer.tile_body(Tile(reduced), x, width, 1, _keep)
    writer.add_body("any_row", parameters, outer, "Any source row.")
    first = Body((Effect("first = {};", tuple(reduce_strength(graph, [window.first], Target.GPU))),))
    writer.add_body("find_first", f"{position}& first, i32 y", first, "The first source row that a row needs.")
    parameters = f"const {element} (&window)[{rows}][{count}], i32 y, i32 x"
    writer.add_body(
        "combine", parameters, _combined(writer, window, width, x), f"{width} pixels, from their source rows."
    )

    strips_to_fill = (writer.height * writer.width).minimum(2**31) * writer.samples // (width * _THREADS_TO_FILL_GPU)
    height = strips_to_fill.minimum(writer.height).clamp(_SHORTEST, _LONGEST)
    writer.add_text(f"""
        OPSPEC_FN void strip({PARAMETERS}, i32 top, i32 x) {{
            {element} window[{rows}][{count}] = {{}};
            {position} first = 0;
            Columns columns = {{}};
            const bool is_inner = prepare(args, buffers, columns, x);
            OPSPEC_KEEP_LOOP for (i32 y = top; y < top + {writer.arg(height, "rows")}; ++y) {{
                const i64 before = first;
                find_first(args, buffers, first, y);
                const i32 missing = y > top && (u64)(first - before) < {rows} ? first - before : {rows};
                OPSPEC_KEEP_LOOP for (i32 place = {rows} - missing; place < {rows}; ++place) {{
                    OPSPEC_UNROLL for (i32 i = 0; i < {(rows - 1) * count}; ++i) {{
                        window[i / {count}][i % {count}] = window[i / {count} + 1][i % {count}];
                    }}
                    {element}* const last = window[{rows - 1}];
                    if (is_inner && inner_row(args, buffers, columns, last, first + place, x)) continue;
                    any_row(args, buffers, last, first + place, x);
                }}
                combine(args, buffers, window, y, x);
            }}
        }}""")
    grid = Grid(width, height, margin_for(borders.reach + slack, width), graph.convert(0))
    return write_driver(writer, grid, "strip(args, buffers, y, x)", can_decline=False)


def _c_type(graph: Builder, values: list[NodeId]) -> str:
    return C_TYPES[holding(graph.nodes[values[0]].type, hull([graph.ranges[each] for each in values]), compact=False)]


def _write_inner_row(writer: KernelWriter, body: Body, reduced: Pixel, parameters: str) -> None:
    """What follows from the column alone, such as its weights, is computed once for the whole strip."""
    graph, order = writer.graph, writer.graph.cone(body.roots)
    per_row = {reduced.y}
    for index in order:
        node = graph.nodes[index]
        if node.op is Op.FETCH or (graph.varies[index] and node.type > Type.F64) or per_row.intersection(node.operands):
            per_row.add(index)
    is_settled = per_row.isdisjoint(body.guards)  # else a column's values may rely on a guard that waits for the row
    used = (each for index in order if index in per_row and is_settled for each in graph.nodes[index].operands)
    hoisted = [each for each in dict.fromkeys(used) if each not in per_row and graph.varies[each]]
    members = "".join(f"    {_c_type(graph, [index])} v{place};\n" for place, index in enumerate(hoisted))
    writer.add_text(f"struct Columns {{\n{members}}};")
    effects = tuple(Effect(f"columns.v{place} = {{}};", (index,)) for place, index in enumerate(hoisted))
    preparation = Body(effects, body.guards if is_settled else ())
    comment = "Declines near the sides."
    writer.add_body("prepare", f"{_UNUSED} Columns& columns, {_UNUSED} i32 x", preparation, comment, can_decline=True)
    known = {index: _named(graph, index, f"columns.v{place}") for place, index in enumerate(hoisted)}
    effects = tuple(Effect(each.template, tuple(graph.substitute(each.operands, known))) for each in body.effects)
    rest, parameters = (
        Body(effects, () if is_settled else body.guards),
        f"{_UNUSED} const Columns& columns, {parameters}",
    )
    writer.add_body("inner_row", parameters, rest, "A source row away from the sides.", can_decline=True)


def _named(graph: Builder, index: NodeId, name: str) -> NodeId:
    """A stand-in for a value that the strip has at hand."""
    return graph.node(Op.VARIABLE, graph.nodes[index].type, name=name, declared=graph.ranges[index]).id


def _keep(row: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
    values = (value for pixel in pixels for value in pixel)
    return [Effect(f"kept[{place}] = {{}};", (value.id,)) for place, value in enumerate(values)]


def _combined(writer: KernelWriter, window: RowWindow, width: int, x: Expr) -> Body:
    graph, pixel = writer.graph, writer.pixel
    values = []
    for column in range(width):
        known = {pixel.x: (x + column).id}
        for index, (row, place) in window.uses.items():
            name = f"window[{row}][{column * len(window.reduced.values) + place}]"
            known[index] = _named(graph, index, name)
        values += graph.substitute(pixel.values, known)
    lowered = [graph[value] for value in reduce_strength(graph, values, Target.GPU)]
    channels = len(pixel.values)
    pixels = [lowered[start : start + channels] for start in range(0, len(lowered), channels)]
    return Body(tuple(writer.store(graph[pixel.y], x, pixels)))
