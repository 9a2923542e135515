"""Lowers `Walk`: a thread takes one row of a recurrence, and keeps the entry before in registers."""

from dataclasses import replace

from opspec.codegen.body import Effect
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.driver import POSITION, THREADS
from opspec.codegen.gpu.held_values import held_type, keep, stand_in
from opspec.codegen.lower.tile import Tile
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op


def write_walk(writer: KernelWriter) -> Launch:
    graph, pixel, (name,) = writer.graph, writer.pixel, writer.stage.stores

    def from_registers(index: NodeId, node: Node) -> NodeId | None:
        return stand_in(graph, index, f"before[{node.number}]") if node.op is Op.LOAD and node.name == name else None

    def writes(y: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
        return [*writer.store(y, x, pixels), *keep(y, x, pixels)]

    entry = replace(pixel, values=graph.rewrite(pixel.values, from_registers))
    with writer.by_elements():
        body = writer.tile_body(Tile(entry), graph[pixel.x], 1, 1, writes)
    element, count = held_type(graph, pixel.values), len(pixel.values)
    writer.add_body("entry", f"const {element}* before, {element}* kept, {POSITION}", body, "Any one entry.")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_THREADS({THREADS}) {{
                const i64 y = block * {THREADS} + thread;
                if (y >= {writer.arg(writer.height, "height")}) return;
                {element} before[{count}] = {{}}, kept[{count}];
                OPSPEC_KEEP_LOOP for (i32 x = 0; x < {writer.arg(writer.width, "width")}; ++x) {{
                    entry(args, buffers, before, kept, y, x);
                    OPSPEC_UNROLL for (i32 i = 0; i < {count}; ++i) before[i] = kept[i];
                }}
            }}
        }}""")
    return Launch(writer.height.ceil_div(THREADS), THREADS)
