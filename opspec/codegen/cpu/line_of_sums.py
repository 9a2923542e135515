"""Lowers `LineOfSums`: a block keeps the sums of one row of its columns, and slides them down."""

from dataclasses import dataclass, replace

from opspec.codegen.analysis.sliding import SUMS, sliding_of
from opspec.codegen.cpu.loop_choice import choose_runs
from opspec.codegen.cpu.runs import RECTANGLE, write_blocks, write_region
from opspec.codegen.emit.c_types import C_TYPES
from opspec.codegen.emit.writer import KernelWriter, Launch
from opspec.codegen.schedules import LineOfSums
from opspec.ir.expr import Expr
from opspec.ir.nodes import Op, Type
from opspec.ir.program import Buffer, Role
from opspec.ir.ranges import narrowest_integer

_MOST_COLUMNS, _MOST_SUMS = 2048, 16
_WINDOWS_IN_A_BLOCK, _FEWEST_ROWS = 4, 64  # a block starts by adding up a whole window


@dataclass(frozen=True)
class Parts:
    """`start` adds a row to the line, `advance` moves it down from a row, and `finish` makes a row of the result."""

    line: Buffer
    rows: Expr
    start: KernelWriter
    advance: KernelWriter
    finish: KernelWriter


def parts_of(writer: KernelWriter) -> Parts | None:
    sliding = sliding_of(writer.pixel) if writer.variant.addressing.is_tiled else None
    if not sliding or len(sliding.loads) > _MOST_SUMS:
        return None
    graph, term, held = writer.graph, sliding.term, sliding.values
    line = Buffer(SUMS, Role.WORKSPACE, narrowest_integer(held, 2), len(sliding.loads), 0, 0, held)
    position = graph[term.y], graph[term.x]
    sums = [graph.node(Op.LOAD, Type.INT, *position, name=SUMS, number=c, declared=held) for c in range(line.channels)]
    entering = graph.substitute(term.values, {term.y: (graph[term.y] + sliding.rows).id})
    started = [(each + graph[value]).id for each, value in zip(sums, term.values, strict=True)]
    advanced = [(each - graph[old] + graph[new]).id for each, old, new in zip(sums, term.values, entering, strict=True)]
    start, advance = (writer.part(replace(term, values=values), [SUMS], line) for values in (started, advanced))
    return Parts(line, sliding.rows, start, advance, writer.part(sliding.rest, list(writer.stage.stores), line))


def write_line_of_sums(writer: KernelWriter, schedule: LineOfSums) -> Launch:
    parts = writer.once(parts_of)
    assert parts
    member, columns = parts.start.memory.members[SUMS], _MOST_COLUMNS
    writer.add_text(f"using Images = Buffers;\nnamespace sliding {{\nstruct Buffers : Images {{ u8* {member}; }};")
    for name, part in (("start", parts.start), ("advance", parts.advance), ("finish", parts.finish)):
        with writer.namespace(name):
            columns = min(columns, write_region(part, schedule.runs if part is parts.finish else choose_runs(part, 1)))
    element, count = C_TYPES[parts.line.dtype], parts.line.channels
    writer.add_text(f"""
        OPSPEC_FN void region(const Args& args, const Images& images, {RECTANGLE}) {{
            alignas(32) {element} line[{columns * count}];
            for (i64 i = 0; i < (right - left) * {count}; ++i) line[i] = 0;
            const Buffers buffers{{images, (u8*)((u64)line - left * {count} * sizeof({element}))}};
            start::region(args, buffers, top, top + {writer.arg(parts.rows, "window_rows")}, left, right);
            for (i64 y = top; y < bottom; ++y) {{
                if (y > top) advance::region(args, buffers, y - 1, y, left, right);
                finish::region(args, buffers, y, y + 1, left, right);
            }}
        }}
        }}  // namespace sliding""")
    rows = (parts.rows * _WINDOWS_IN_A_BLOCK).maximum(_FEWEST_ROWS)
    return Launch(write_blocks(writer, rows, writer.width.minimum(columns), "sliding::region"), 1)
