"""The CPU's schedule for a stage that writes every position: runs of rows, in loops that the compiler vectorises."""

from dataclasses import dataclass, replace

from opspec.codegen.access import Borders, Pixel, column_cases, find_borders
from opspec.codegen.body import Body
from opspec.codegen.loads import lower_loads
from opspec.codegen.stores import store_row
from opspec.codegen.strength import reduce_strength
from opspec.codegen.tile import Tile
from opspec.codegen.writer import PARAMETERS, KernelWriter, Launch
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, Node, NodeId, Op, Type

_BLOCK_PIXELS = 32_768
_GUARDED_RUN = 512
_NODE_BUDGET = 520  # the vectoriser's time grows faster than the loop


@dataclass(frozen=True)
class _Run:
    """A loop over the columns [begin, end) that computes one column of `height` rows on each turn."""

    writer: KernelWriter
    case: Pixel
    borders: Borders
    height: int = 1

    def body(self) -> Body:
        graph, side = self.writer.graph, self.writer.largest_side
        begin, end = graph.variable("begin", side - 1), graph.variable("end", side)
        x = graph.node(Op.INDEX, Type.INT, begin, end, number=-1).named("x")
        body = self.writer.tile_body(self._tile(), x, 1, self.height, self.writer.store)
        at_ends = [graph.substitute(body.guards, {x.id: each.id}) for each in (begin, (end - 1).maximum(0))]
        guards = tuple(guard for pair in zip(*at_ends, strict=True) for guard in pair)
        return replace(self._element_loop(x, begin, end) or replace(body, loop=x.id), guards=guards)

    def _tile(self) -> Tile:
        return Tile(self.case, self.borders, narrows=False)

    def _element_loop(self, x: Expr, begin: Expr, end: Expr) -> Body | None:
        """Where all channels are computed alike, each from its own, a row is one run of elements, with no shuffles."""
        graph, memory, y = self.writer.graph, self.writer.memory, self.writer.graph[self.case.y]
        name, *others = self.writer.stage.stores
        channels = memory.buffers[name].channels
        is_alike = (memory.is_interleaved(key) and each.channels == channels for key, each in memory.buffers.items())
        if channels == 1 or others or not all(is_alike):
            return None
        element = graph.node(Op.INDEX, Type.INT, begin * channels, end * channels, number=-2).named("element")

        def on_elements(channel: int, values: list[NodeId]) -> tuple[NodeId, ...]:
            def rule(_: NodeId, node: Node) -> NodeId | None:
                if node.op is not Op.LOAD or node.number != channel:
                    return None
                base, offset = graph.split_offset(node.operands[1])
                moved = node._replace(operands=(node.operands[0], (element + offset * channels).id), number=0)
                return graph.make(moved) if base == x.id else None

            return tuple(graph.rewrite(values, rule))

        rows = [row[0] for row in self._tile().rows(y, x, 1, self.height)]
        values, *different = {on_elements(c, [pixel[c] for pixel in rows]) for c in range(channels)}
        columns = {graph.split_offset(load.operands[1])[0] for load in graph.find(values, Op.LOAD)}
        if different or columns - {element.id} or any(x.id in graph.open_loops[value] for value in values):
            return None
        flat = replace(memory, buffers={key: replace(each, channels=1) for key, each in memory.buffers.items()})
        lowered = reduce_strength(graph, lower_loads(flat, list(values), set()), self.writer.variant.target)
        stores = (store_row(flat, name, y + row, element, [[graph[value]]]) for row, value in enumerate(lowered))
        return Body(tuple(effect for effects in stores for effect in effects), loop=element.id)


def schedule_cpu(writer: KernelWriter) -> Launch:
    writer.add_body("pixel", "i32 y, i32 x", writer.pixel_body(writer.store), "Any one pixel.")
    cases = column_cases(writer.pixel) if writer.variant.schedule.is_tiled else []
    runs = [_Run(writer, case, find_borders(case, gathers=False)) for case in cases]
    height = _height(runs[0]) if len(runs) == 1 else 1
    for number, run in enumerate(runs):
        body = replace(run, height=height).body()
        writer.add_body(
            f"run_{number}", "i32 y, i32 begin, i32 end", body, f"A run of {height} row(s).", can_decline=True
        )
    return _driver(writer, runs, height)


def _height(run: _Run) -> int:
    """Several rows at once, where they share row sums or the work on a column."""
    writer = run.writer
    if writer.program.is_pointwise(writer.stage) or writer.graph.find(run.case.values, *FOLDS):
        return 1
    one, two = (writer.size(replace(run, height=height).body()) for height in (1, 2))
    if two - one > 0.8 * one:
        return 1
    return next((height for height in (4, 2) if one + (height - 1) * (two - one) <= _NODE_BUDGET), 1)


def _driver(writer: KernelWriter, runs: list[_Run], height: int) -> Launch:
    columns = writer.width.minimum(_BLOCK_PIXELS)
    rows = (writer.graph.convert(_BLOCK_PIXELS) // columns).ceil_div(height) * height
    across = writer.width.ceil_div(columns)
    margin = max((run.borders.reach for run in runs), default=0)
    longest = _GUARDED_RUN if any(run.borders.idle for run in runs) else _BLOCK_PIXELS
    attempts = " || ".join(f"run_{number}(args, buffers, y, x, end)" for number in range(len(runs))) or "false"
    width, block_rows = writer.arg(writer.width, "width"), writer.arg(rows, "block_rows")
    inner_right = writer.arg(writer.width - margin, "inner_right")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            const i64 top = block / {writer.arg(across, "across")} * {block_rows};
            const i64 left = block % {writer.arg(across, "across")} * {writer.arg(columns, "block_columns")};
            const i64 bottom = min_of<i64>(top + {block_rows}, {writer.arg(writer.height, "height")});
            const i64 right = min_of<i64>(left + {writer.arg(columns, "block_columns")}, {width});
            for (i64 y = top; y < bottom; y += {height}) {{
                for (i32 x = left, end; x < right; x = end) {{  // the columns at the sides are runs of their own
                    const i64 limit = x < {margin} ? {margin} : x < {inner_right} ? {inner_right} : right;
                    end = min_of<i64>(min_of<i64>(limit, right), (i64)x + {longest});
                    if (y + {height} <= bottom && ({attempts})) continue;
                    for (i32 row = y; row < min_of<i64>(y + {height}, bottom); ++row) {{
                        for (i32 column = x; column < end; ++column) pixel(args, buffers, row, column);
                    }}
                }}
            }}
        }}""")
    return Launch(across * writer.height.ceil_div(rows), 1, (1, height))
