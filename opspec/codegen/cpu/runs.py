"""Lowers `Runs`: blocks of rows, each row cut into guarded runs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from opspec.codegen.body import Body
from opspec.codegen.cpu.columns import Columns
from opspec.codegen.cpu.loads import PERIOD
from opspec.codegen.cpu.lookup import as_lookup
from opspec.codegen.cpu.loop import over_elements
from opspec.codegen.cpu.next_rows import prefetching
from opspec.codegen.cpu.pieces import CARRIED_LANES, Pieces
from opspec.codegen.cpu.plain import lower_scalars, plain_body
from opspec.codegen.cpu.row_cases import RowCases
from opspec.codegen.cpu.vector_body import LONG_TURN, VectorBody, vector_body
from opspec.codegen.cpu.vectors import LANES
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.schedules import RunLoop, Runs
from opspec.ir.expr import Expr
from opspec.ir.nodes import NodeId

RECTANGLE = "i64 top, i64 bottom, i64 left, i64 right"
_BLOCK_PIXELS = 32_768
_ROWS_THAT_SHARE_COLUMNS = 32, 64  # more rows repay a block's arrays better,
_BLOCKS_DOWN_AN_IMAGE = 32  # but many threads need this many blocks
_GUARDED_RUN = 512  # where nobody knows where the guards fail, they should fail for few pixels
_LONGEST_INLINED = 600  # nodes: inlining more would triple the time to allocate registers


@dataclass(frozen=True)
class _Run:
    """One case of the stage over the columns [begin, end)."""

    guards: tuple[NodeId, ...]
    portable: Body
    vectors: VectorBody | None = None  # takes its place where the processor has them
    levels: Body | None = None  # fills the table that `portable` looks bytes up in


@dataclass(frozen=True)
class _BlockArrays:
    """The text that fills a block's arrays before its first row, and that passes them to a run."""

    statements: tuple[str, ...] = ()
    parameter: str = ""
    argument: str = ""


def write_runs(writer: KernelWriter, runs: Runs) -> Launch:
    widest = write_region(writer, runs)
    columns = writer.width.minimum(widest)
    rows = writer.graph.convert(_BLOCK_PIXELS) // columns
    if widest < _BLOCK_PIXELS:
        rows = rows.maximum((writer.height // _BLOCKS_DOWN_AN_IMAGE).clamp(*_ROWS_THAT_SHARE_COLUMNS))
    rows = rows.ceil_div(runs.height) * runs.height
    return Launch(write_blocks(writer, rows, columns, "region"), 1, (1, runs.height))


def write_region(writer: KernelWriter, runs: Runs) -> int:
    """Add the function `region`. It takes up to so many columns as this returns, from a multiple of that."""
    pixel = writer.pixel_body(writer.store)
    is_long_chain = writer.is_pointwise and writer.size(pixel) > _LONGEST_INLINED
    y = writer.graph.nodes[writer.pixel.y].name
    writer.add_body("pixel", f"i32 {y}, i32 x", pixel, "Any one pixel.", inline=not is_long_chain)
    return _RunWriter(writer, runs.height, inline=not is_long_chain).write(runs.loops)


def write_blocks(writer: KernelWriter, rows: Expr, columns: Expr, function: str) -> Expr:
    """Have each block give the function a rectangle, and return the number of blocks."""
    across = writer.width.ceil_div(columns)
    block_rows, block_columns = writer.arg(rows, "block_rows"), writer.arg(columns, "block_columns")
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            const i64 top = block / {writer.arg(across, "across")} * {block_rows};
            const i64 left = block % {writer.arg(across, "across")} * {block_columns};
            const i64 bottom = min_of<i64>(top + {block_rows}, {writer.arg(writer.height, "height")});
            const i64 right = min_of<i64>(left + {block_columns}, {writer.arg(writer.width, "width")});
            {function}(args, buffers, top, bottom, left, right);
        }}""")
    return across * writer.height.ceil_div(rows)


class _RunWriter:
    def __init__(self, writer: KernelWriter, height: int, inline: bool) -> None:
        self.writer, self.graph, self.height, self.inline = writer, writer.graph, height, inline
        self.row = writer.once(RowCases)
        self.columns = Columns(writer, self.row.x)

    def write(self, loops: tuple[RunLoop, ...]) -> int:
        runs = [self._run(number, kind) for number, kind in enumerate(loops)]
        arrays = self._block_arrays(runs)
        for number, run in enumerate(runs):
            if run.vectors:
                self.writer.add_text("#ifdef OPSPEC_VECTORS")
                self._add_vector_run(number, run.guards, run.vectors, arrays)
                self.writer.add_text("#else")
            self._add_run(number, run.guards, run.portable, arrays)
            if run.vectors:
                self.writer.add_text("#endif")
        return self._driver(runs, arrays)

    def _add_vector_run(self, number: int, guards: tuple[NodeId, ...], each: VectorBody, arrays: _BlockArrays) -> None:
        if each.pieces:
            self._add_run(number, guards, Body((), each.body.guards), arrays, "suits")
            self._add_pieces(number, each.pieces, arrays)
            return
        if not each.long_turns:
            self._add_run(number, guards, each.body, arrays)
            return
        self._add_run(number, guards, each.long_turns, arrays, "long")
        self._add_run(number, guards, each.body, arrays, "short")
        arguments = f"(args, buffers, {arrays.argument}y, begin, end)"
        self.writer.add_text(f"""
            OPSPEC_FN bool run_{number}({PARAMETERS}, {arrays.parameter}i32 y, i32 begin, i32 end) {{
                return long_{number}{arguments} || short_{number}{arguments};
            }}""")

    def _add_pieces(self, number: int, pieces: Pieces, arrays: _BlockArrays) -> None:
        y, calls = self.graph.nodes[self.writer.pixel.y].name, []
        parameters = f"{arrays.parameter}Carried* carried, i32 {y}, i32 begin, i32 end"
        self.writer.add_text(f"typedef i32 Carried[{CARRIED_LANES}];")
        for place, loop in enumerate(pieces.loops):
            self.writer.add_body(f"piece_{number}_{place}", parameters, loop, "A piece of a long loop.", inline=False)
            calls.append(f"piece_{number}_{place}(args, buffers, {arrays.argument}carried, y, begin, stop);")
        self.writer.add_text(f"""
            OPSPEC_FN bool run_{number}({PARAMETERS}, {arrays.parameter}i32 y, i32 begin, i32 end) {{
                if (!suits_{number}(args, buffers, {arrays.argument}y, begin, end)) return false;
                alignas(32) Carried carried[{pieces.rows}];
                for (i32 stop; begin < end; begin = stop) {{
                    stop = begin + min_of<i32>(end - begin, {pieces.stretch});{_lines(calls, 20)}
                }}
                return true;
            }}""")

    def _add_run(
        self, number: int, guards: tuple[NodeId, ...], body: Body, arrays: _BlockArrays, name: str = "run"
    ) -> None:
        guarded, y = replace(body, guards=guards + body.guards), self.graph.nodes[self.writer.pixel.y].name
        parameters = f"{arrays.parameter}i32 {y}, i32 begin, i32 end"
        comment = f"A run of {self.row.height(number, self.height)} row(s)."
        self.writer.add_body(f"{name}_{number}", parameters, guarded, comment, can_decline=True, inline=self.inline)

    def _block_arrays(self, runs: list[_Run]) -> _BlockArrays:
        if self.columns.arrays:
            self.writer.add_text(self.columns.declaration())
            parameters, comment = "Columns& columns, i32 begin, i32 end", "What depends on the column alone."
            self.writer.add_body("fill_columns", parameters, self.columns.filling(), comment)
            statements = "Columns columns;", "fill_columns(args, buffers, columns, left, right);"
            return _BlockArrays(statements, "const Columns& columns, ", "columns, ")
        if runs and runs[0].levels:
            self.writer.add_body("fill_levels", "u8* levels", runs[0].levels, "The result for each value of a byte.")
            statements = "u8 levels[256];", "fill_levels(args, buffers, levels);"
            return _BlockArrays(statements, "const u8* levels, ", "levels, ")
        return _BlockArrays()

    def _run(self, number: int, kind: RunLoop) -> _Run:
        loop, tile = self.row.loop(number, self.row.height(number, self.height))
        guards, flat = self._at_both_ends(lower_scalars(loop.memory, tile.guards())), over_elements(loop) or loop
        if kind is RunLoop.LOOKUP:
            lookup = as_lookup(flat)
            assert lookup
            return _Run(guards, lookup.body, levels=lookup.filling)
        # The vectors of a pixel's channels are packed to bytes together, which is cheaper than one at a time.
        by_channel = self.row.is_pointwise and loop.memory.dtype(loop.outputs[0]).size == 1
        vectors = vector_body(self.columns, loop if by_channel else flat) if kind is RunLoop.VECTORS else None
        return _Run(guards, plain_body(flat), vectors)

    def _at_both_ends(self, guards: list[NodeId]) -> tuple[NodeId, ...]:
        ends = (self.row.begin, (self.row.end - 1).maximum(0))
        pairs = zip(*(self.graph.substitute(guards, {self.row.x.id: column.id}) for column in ends), strict=True)
        return tuple(dict.fromkeys(guard for pair in pairs for guard in pair))

    def _run_ending(self, runs: list[_Run]) -> list[str]:
        """The statements that find the `end` of the run that starts at `x`."""
        row_ends = (0, self.writer.largest_side)
        inner = (cut for cut in dict.fromkeys(self.row.cuts) if self.graph.constant(cut.id) not in row_ends)
        cuts = [self.writer.arg(cut, "cut") for cut in inner]
        if any(run.vectors and run.vectors.is_periodic for run in runs):
            cuts.append(f"x + (-x & {PERIOD - 1})")
        if any(run.vectors and run.vectors.long_turns for run in runs):
            cuts.append(f"end - (end - x) % {LONG_TURN}")
        if any(run.vectors for run in runs):
            cuts.append(f"end - (end - x) % {LANES}")
        longest = _GUARDED_RUN if self.row.may_decline_anywhere else _BLOCK_PIXELS
        return [f"end = min_of<i64>(right, (i64)x + {longest});", *(f"end = cut_at({cut}, x, end);" for cut in cuts)]

    def _attempt(self, number: int, arrays: _BlockArrays) -> str:
        call = f"run_{number}(args, buffers, {arrays.argument}{{}}, x, end)"
        if self.row.height(number, self.height) == self.height:
            return call.format("y")
        return f"each_row<{self.height}>([&](i32 row) {{ return {call.format('y + row')}; }})"

    def _add_prefetching(self) -> list[str]:
        """Return the statements that call it."""
        if not (body := prefetching(self.row, self.height)):
            return []
        parameters = f"i32 {self.graph.nodes[self.writer.pixel.y].name}, i32 begin, i32 end"
        self.writer.add_body("fetch_next_rows", parameters, body, "The rows that the next runs will add.")
        return ["fetch_next_rows(args, buffers, y, left, right);"]

    def _driver(self, runs: list[_Run], arrays: _BlockArrays) -> int:
        writer, height = self.writer, self.height
        prefetch = self._add_prefetching()
        uncut = [number for number, run in enumerate(runs) if not run.vectors and self.row.needs_no_cuts(number)]
        whole_rows = [
            f"if (const i32 x = left, end = right; y + {height} <= bottom && {self._attempt(number, arrays)}) continue;"
            for number in uncut
        ]
        cut = (number for number in range(len(runs)) if number not in uncut)
        attempts = " || ".join(self._attempt(number, arrays) for number in cut) or "false"
        writer.add_text(f"""
            OPSPEC_FN void region({PARAMETERS}, {RECTANGLE}) {{\
{_lines(arrays.statements, 16)}
                for (i64 y = top; y < bottom; y += {height}) {{{_lines(prefetch + whole_rows, 20)}
                    for (i32 x = left, end; x < right; x = end) {{{_lines(self._run_ending(runs), 24)}
                        if (y + {height} <= bottom && ({attempts})) continue;
                        for (i32 row = y; row < min_of<i64>(y + {height}, bottom); ++row) {{
                            for (i32 column = x; column < end; ++column) {{
                                {"OPSPEC_STAY_SCALAR " * bool(runs)}pixel(args, buffers, row, column);
                            }}
                        }}
                    }}
                }}
            }}""")
        return self.columns.length if self.columns.arrays else _BLOCK_PIXELS


def _lines(statements: Iterable[str], indentation: int) -> str:
    return "".join(f"\n{' ' * indentation}{statement}" for statement in statements)
