"""Lowers `Total`: folds along rows, which the compiler vectorises."""

from opspec.codegen.body import Body, Effect
from opspec.codegen.cpu.plain import lower_scalars
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.ir.nodes import INT32, Op, Type
from opspec.ir.program import Kind

_BLOCK_PIXELS = 65_536
_LONGEST_RUN = 4096  # a sum of so many 16-bit terms fits 32 bits


def is_total(writer: KernelWriter) -> bool:
    """Whether the stage reduces all its positions to one entry, of terms that are not huge."""
    stage, graph = writer.stage, writer.program.graph
    if stage.kind not in (Kind.SUM, Kind.MAXIMUM) or not writer.variant.addressing.is_tiled:
        return False
    (table,) = (writer.memory.buffers[name] for name in stage.stores)
    is_one_entry = graph.constant(table.height) == graph.constant(table.width) == 1
    return is_one_entry and all(graph.ranges[value].within(*INT32) for value in stage.values)


def write_total(writer: KernelWriter) -> Launch:
    (name,) = writer.stage.stores
    channels = writer.memory.buffers[name].channels
    is_sum = writer.stage.kind is Kind.SUM
    body = _fold_body(writer, channels, is_sum)
    writer.add_body("fold", "i64* totals, i32 y, i32 begin, i32 count", body, "Takes in some columns of a row.")
    rows = writer.graph.convert(_BLOCK_PIXELS).ceil_div(writer.width)
    block_rows, width = writer.arg(rows, "block_rows"), writer.arg(writer.width, "width")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            const i64 bottom = min_of<i64>((block + 1) * {block_rows}, {writer.arg(writer.height, "height")});
            i64 totals[{channels}] = {{}};
            for (i64 y = block * {block_rows}; y < bottom; ++y) {{
                for (i32 x = 0; x < {width}; x += {_LONGEST_RUN}) {{
                    fold(args, buffers, totals, y, x, min_of<i32>({width} - x, {_LONGEST_RUN}));
                }}
            }}
            i64* const table = (i64*)buffers.{writer.memory.members[name]};
            for (u32 i = 0; i < {channels}; ++i) atomic_{"add" if is_sum else "max"}(table + i, totals[i]);
        }}""")
    return Launch(writer.height.ceil_div(rows), 1)


def _fold_body(writer: KernelWriter, channels: int, is_sum: bool) -> Body:
    graph = writer.graph
    begin, count = graph.variable("begin", writer.largest_side - 1), graph.variable("count", _LONGEST_RUN)
    turn = graph.node(Op.INDEX, Type.INT, graph.convert(0), count, number=-1)
    terms = graph.substitute(writer.pixel.values[:channels], {writer.pixel.x: (begin + turn).id})
    terms = lower_scalars(writer.memory, terms)
    effects = []
    for channel, term in enumerate(terms):
        fold = graph.node(Op.FOLD_ADD if is_sum else Op.FOLD_MAX, Type.INT, turn, graph.convert(0), graph[term])
        total = f"totals[{channel}]"
        template = f"{total} += {{}};" if is_sum else f"{total} = max_of<i64>({total}, {{}});"
        effects.append(Effect(template, (fold.id,)))
    return Body(tuple(effects))
