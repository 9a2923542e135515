"""The CPU's schedule for a stage that writes every position: runs of a row, in loops that the compiler vectorises."""

from dataclasses import replace

from opspec.codegen.access import Borders, Pixel, column_cases, find_borders
from opspec.codegen.body import Body
from opspec.codegen.loads import lower_loads
from opspec.codegen.stores import store_row
from opspec.codegen.strength import reduce_strength
from opspec.codegen.tile import Tile
from opspec.codegen.writer import PARAMETERS, KernelWriter, Launch
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_BLOCK_PIXELS = 32_768
_GUARDED_RUN = 512


def schedule_cpu(writer: KernelWriter) -> Launch:
    writer.add_body("pixel", "i32 y, i32 x", writer.pixel_body(writer.store), "Any one pixel.")
    columns = writer.width.minimum(_BLOCK_PIXELS)
    rows = writer.graph.convert(_BLOCK_PIXELS) // columns
    across = writer.width.ceil_div(columns)
    cases = column_cases(writer.pixel) if writer.variant.schedule.is_tiled else []
    reach, run_length = 0, _BLOCK_PIXELS
    for number, case in enumerate(cases):
        borders = find_borders(case, gathers=False)
        body = _run_body(writer, case, borders)
        reach, run_length = max(reach, borders.reach), _GUARDED_RUN if borders.idle else run_length
        writer.add_body(f"run_{number}", "i32 y, i32 begin, i32 end", body, "A run of one row.", can_decline=True)
    attempts = " || ".join(f"run_{number}(args, buffers, y, x, end)" for number in range(len(cases))) or "false"
    height = writer.arg(writer.height, "height")
    width, per_block = writer.arg(writer.width, "width"), writer.arg(columns, "block_columns")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            const i64 top = block / {writer.arg(across, "across")} * {writer.arg(rows, "block_rows")};
            const i64 left = block % {writer.arg(across, "across")} * {per_block};
            const i64 bottom = min_of<i64>(top + {writer.arg(rows, "block_rows")}, {height});
            const i64 right = min_of<i64>(left + {per_block}, {width});
            const i64 inner_right = {width} - {reach};  // the columns at the sides are runs of their own
            for (i32 y = top; y < bottom; ++y) {{
                for (i32 x = left, end; x < right; x = end) {{
                    const i64 limit = x < {reach} ? {reach} : x < inner_right ? inner_right : right;
                    end = min_of<i64>(min_of<i64>(limit, right), (i64)x + {run_length});
                    if ({attempts}) continue;
                    for (i32 column = x; column < end; ++column) pixel(args, buffers, y, column);
                }}
            }}
        }}""")
    return Launch(across * writer.height.ceil_div(rows), 1)


def _run_body(writer: KernelWriter, case: Pixel, borders: Borders) -> Body:
    graph = writer.graph
    begin, end = graph.variable("begin", writer.largest_side - 1), graph.variable("end", writer.largest_side)
    x = graph.node(Op.INDEX, Type.INT, begin, end, number=-1).named("x")
    body = writer.tile_body(Tile(case, borders, narrows=False), x, 1, 1, writer.store)
    at_ends = [graph.substitute(body.guards, {x.id: side.id}) for side in (begin, (end - 1).maximum(0))]
    guards = tuple(guard for pair in zip(*at_ends, strict=True) for guard in pair)
    by_element = _element_loop(writer, Tile(case, borders, narrows=False), x, begin, end)
    return replace(by_element or replace(body, loop=x.id), guards=guards)


def _element_loop(writer: KernelWriter, tile: Tile, x: Expr, begin: Expr, end: Expr) -> Body | None:
    """Where every channel is computed alike from its own neighbours, a row is one run of elements, with no shuffles."""
    graph, memory, y = writer.graph, writer.memory, writer.graph[writer.pixel.y]
    name, *others = writer.stage.stores
    channels = memory.buffers[name].channels
    is_alike = (memory.is_interleaved(each) and buffer.channels == channels for each, buffer in memory.buffers.items())
    if channels == 1 or others or not all(is_alike):
        return None
    element = graph.node(Op.INDEX, Type.INT, begin * channels, end * channels, number=-2).named("element")

    def on_elements(value: NodeId, channel: int) -> NodeId:
        def rule(_: NodeId, node: Node) -> NodeId | None:
            if node.op is not Op.LOAD or node.number != channel:
                return None
            base, offset = graph.split_offset(node.operands[1])
            moved = node._replace(operands=(node.operands[0], (element + offset * channels).id), number=0)
            return graph.make(moved) if base == x.id else None

        return graph.rewrite([value], rule)[0]

    value, *different = {on_elements(each, channel) for channel, each in enumerate(tile.rows(y, x, 1, 1)[0][0])}
    columns = {graph.split_offset(load.operands[1])[0] for load in graph.find([value], Op.LOAD)}
    if different or columns - {element.id} or x.id in graph.open_loops[value]:
        return None
    flat = replace(memory, buffers={each: replace(buffer, channels=1) for each, buffer in memory.buffers.items()})
    (lowered,) = reduce_strength(graph, lower_loads(flat, [value], set()), writer.variant.target)
    return Body(tuple(store_row(flat, name, y, element, [[graph[lowered]]])), loop=element.id)
