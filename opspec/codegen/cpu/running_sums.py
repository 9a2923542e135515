"""Lowers `RunningSums`: one pass, with the row's sums so far in registers."""

from opspec.codegen.emit.c_types import C_TYPES
from opspec.codegen.emit.tables import add_term, table_row
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.ir.program import Kind


def write_running_sums(writer: KernelWriter) -> Launch:
    """A block takes a row. Each row of an integral needs the one above, so there one block takes them all."""
    (name,), is_integral = writer.stage.stores, writer.stage.kind is Kind.INTEGRAL
    table = writer.memory.buffers[name]
    channels, element = table.channels, C_TYPES[table.dtype]
    bottom = writer.arg(writer.height, "height") if is_integral else "block + 1"
    add_term(writer)
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            for (i64 y = block; y < {bottom}; ++y) {{
                const bool adds_above = {"y > 0" if is_integral else "false"};
                {element}* const row = ({element}*)({table_row(writer, name, "y")});
                const {element}* const above = ({element}*)({table_row(writer, name, "(y - adds_above)")});
                i64 term[{channels}], so_far[{channels}] = {{}};
                for (i64 x = 0; x < {writer.arg(writer.width, "width")}; ++x) {{
                    find_term(args, buffers, term, y, x);
                    for (u32 i = 0; i < {channels}; ++i) {{
                        so_far[i] += term[i];
                        row[x * {channels} + i] = so_far[i] + (adds_above ? above[x * {channels} + i] : 0);
                    }}
                }}
            }}
        }}""")
    return Launch(writer.graph.convert(1) if is_integral else writer.height, 1)
