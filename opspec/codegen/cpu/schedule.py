"""The CPU's schedule for a stage that writes every position: blocks of rows, each row cut into guarded runs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from opspec.codegen.analysis.access import Borders, Pixel, find_borders
from opspec.codegen.analysis.cases import uniform_cases
from opspec.codegen.body import Body
from opspec.codegen.cpu.columns import BLOCK_COLUMNS, Columns
from opspec.codegen.cpu.loads import PERIOD
from opspec.codegen.cpu.lookup import as_lookup
from opspec.codegen.cpu.loop import Loop, over_elements
from opspec.codegen.cpu.plain import lower_scalars, plain_body, suits_compiler
from opspec.codegen.cpu.regions import columns_inside, intersection, split_at_rectangle, with_columns_rounded_down
from opspec.codegen.cpu.vector_body import VectorBody, vector_body
from opspec.codegen.cpu.vectors import LANES
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.lower.integer_sums import factor_sums
from opspec.codegen.lower.tile import Tile
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, NodeId, Op, Type

_BLOCK_PIXELS = 32_768
_GUARDED_RUN = 512
_LONGEST_INLINED = 600  # nodes: inlining more would triple the time to allocate registers
_NODE_BUDGET = 520  # the compiler's time grows faster than the loop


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


def schedule_cpu(writer: KernelWriter) -> Launch:
    pixel = writer.pixel_body(writer.store)
    is_long_chain = writer.program.is_pointwise(writer.stage) and writer.size(pixel) > _LONGEST_INLINED
    writer.add_body("pixel", "i32 y, i32 x", pixel, "Any one pixel.", inline=not is_long_chain)
    return _Schedule(writer, inline=not is_long_chain).write()


class _Schedule:
    def __init__(self, writer: KernelWriter, inline: bool) -> None:
        self.writer, self.graph, self.inline = writer, writer.graph, inline
        self.begin = self.graph.variable("begin", writer.largest_side - 1)
        self.end = self.graph.variable("end", writer.largest_side)
        self.x = self.graph.node(Op.INDEX, Type.INT, self.begin, self.end, number=-1).named("x")
        self.columns = Columns(writer, self.x)
        self.is_pointwise = writer.program.is_pointwise(writer.stage)
        self.cuts: list[Expr] = []  # the columns that no run crosses
        self.longest = _BLOCK_PIXELS
        self.cases: list[tuple[Pixel, Borders]] = []
        if writer.variant.schedule.is_tiled:
            pixel = replace(writer.pixel, values=factor_sums(self.graph, writer.pixel.values))
            for case in self._uniform_cases(with_columns_rounded_down(pixel)):
                parts, spans = split_at_rectangle(case)
                self.cuts += [side for span in spans for side in (span.first, span.end)]
                self.cases += [(part, self._borders(part)) for part in parts]
        self.height = self._height()

    def _uniform_cases(self, pixel: Pixel) -> list[Pixel]:
        """A table of 256 results has every branch in it, and is quicker than any one of them."""
        if self.is_pointwise:
            loop, _ = self._loop(pixel, find_borders(pixel, gathers=False), 1)
            if as_lookup(over_elements(loop) or loop):
                return [pixel]
        return uniform_cases(pixel)

    def write(self) -> Launch:
        runs = [self._run(case, borders) for case, borders in self.cases]
        arrays = self._block_arrays(runs)
        for number, run in enumerate(runs):
            if run.vectors:
                self.writer.add_text("#ifdef OPSPEC_VECTORS")
                self._add_run(number, run.guards, run.vectors.body, arrays)
                self.writer.add_text("#else")
            self._add_run(number, run.guards, run.portable, arrays)
            if run.vectors:
                self.writer.add_text("#endif")
        return self._driver(runs, arrays)

    def _add_run(self, number: int, guards: tuple[NodeId, ...], body: Body, arrays: _BlockArrays) -> None:
        guarded, parameters = replace(body, guards=guards + body.guards), f"{arrays.parameter}i32 y, i32 begin, i32 end"
        comment = f"A run of {self.height} row(s)."
        self.writer.add_body(f"run_{number}", parameters, guarded, comment, can_decline=True, inline=self.inline)

    def _block_arrays(self, runs: list[_Run]) -> _BlockArrays:
        if self.columns.arrays:
            self.writer.add_text(self.columns.declaration())
            parameters, comment = "Columns& columns, i32 begin, i32 end", "What depends on the column alone."
            self.writer.add_body("fill_columns", parameters, self.columns.filling(), comment)
            statements = "Columns columns;", "fill_columns(args, buffers, columns, left, right);"
            return _BlockArrays(statements, "[[maybe_unused]] const Columns& columns, ", "columns, ")
        if runs and runs[0].levels:
            self.writer.add_body("fill_levels", "u8* levels", runs[0].levels, "The result for each value of a byte.")
            statements = "u8 levels[256];", "fill_levels(args, buffers, levels);"
            return _BlockArrays(statements, "const u8* levels, ", "levels, ")
        return _BlockArrays()

    def _borders(self, case: Pixel) -> Borders:
        """Find those that a run assumes idle, and cut the row where they stop being so."""
        borders = find_borders(case, gathers=False)
        spans = [columns_inside(case, self.graph.nodes[index]) for index in sorted(borders.idle)]
        if None in spans:
            self.longest = _GUARDED_RUN  # nobody knows where the guards fail, so they should fail for few pixels
            self.cuts += [self.graph.convert(borders.reach), self.writer.width - borders.reach]
        if inner := intersection([span for span in spans if span]):
            self.cuts += [inner.first, inner.end]
        return borders

    def _loop(self, case: Pixel, borders: Borders, height: int) -> tuple[Loop, Tile]:
        tile, y = Tile(case, borders, narrows=False), self.graph[case.y]
        values = [value for (pixel,) in tile.rows(y, self.x, 1, height) for value in pixel]
        return Loop(self.writer.memory, tuple(self.writer.stage.stores), y, self.x, values), tile

    def _height(self) -> int:
        """Several rows at once, where they share loads or row sums."""
        if not self.cases or self.is_pointwise or not all(map(self.graph.is_uniform, self._conditions())):
            return 1
        largest = max(self.cases, key=lambda case: case[0].work)
        if self.graph.find(largest[0].values, *FOLDS):
            return 1
        loops = [self._loop(*largest, height)[0] for height in (1, 2)]
        loops = [over_elements(loop) or loop for loop in loops]
        one, two = (sum(self.graph.reads[index] for index in loop.work) + len(loop.loads) for loop in loops)
        if two - one > 0.8 * one:
            return 1
        return next((height for height in (4, 2) if one + (height - 1) * (two - one) <= _NODE_BUDGET), 1)

    def _conditions(self) -> list[NodeId]:
        return [condition for case, _ in self.cases for condition in case.conditions]

    def _run(self, case: Pixel, borders: Borders) -> _Run:
        loop, tile = self._loop(case, borders, self.height)
        guards, flat = self._at_both_ends(lower_scalars(loop.memory, tile.guards())), over_elements(loop) or loop
        if len(self.cases) == 1 and (lookup := as_lookup(flat)):
            return _Run(guards, lookup.body, levels=lookup.filling)
        # The vectors of a pixel's channels are packed to bytes together, which is cheaper than one at a time.
        by_channel = self.is_pointwise and loop.memory.dtype(loop.outputs[0]).size == 1
        vectors = None if suits_compiler(flat) else vector_body(self.columns, loop if by_channel else flat)
        return _Run(guards, plain_body(flat), vectors)

    def _at_both_ends(self, guards: list[NodeId]) -> tuple[NodeId, ...]:
        ends = (self.begin, (self.end - 1).maximum(0))
        pairs = zip(*(self.graph.substitute(guards, {self.x.id: column.id}) for column in ends), strict=True)
        return tuple(dict.fromkeys(guard for pair in pairs for guard in pair))

    def _run_ending(self, runs: list[_Run]) -> list[str]:
        """The statements that find the `end` of the run that starts at `x`."""
        row_ends = (0, self.writer.largest_side)
        inner = (cut for cut in dict.fromkeys(self.cuts) if self.graph.constant(cut.id) not in row_ends)
        cuts = [self.writer.arg(cut, "cut") for cut in inner]
        if any(run.vectors and run.vectors.is_periodic for run in runs):
            cuts.append(f"x + (-x & {PERIOD - 1})")
        if any(run.vectors for run in runs):
            cuts.append(f"end - (end - x) % {LANES}")
        longest = f"end = min_of<i64>(right, (i64)x + {self.longest});"
        return [longest, *(f"end = cut_at({cut}, x, end);" for cut in cuts)]

    def _driver(self, runs: list[_Run], arrays: _BlockArrays) -> Launch:
        writer, height = self.writer, self.height
        columns = writer.width.minimum(BLOCK_COLUMNS if self.columns.arrays else _BLOCK_PIXELS)
        rows = (self.graph.convert(_BLOCK_PIXELS) // columns).ceil_div(height) * height
        across = writer.width.ceil_div(columns)
        calls = (f"run_{number}(args, buffers, {arrays.argument}y, x, end)" for number in range(len(runs)))
        attempts = " || ".join(calls) or "false"
        block_rows, block_columns = writer.arg(rows, "block_rows"), writer.arg(columns, "block_columns")
        writer.add_text(f"""
            OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
                const i64 top = block / {writer.arg(across, "across")} * {block_rows};
                const i64 left = block % {writer.arg(across, "across")} * {block_columns};
                const i64 bottom = min_of<i64>(top + {block_rows}, {writer.arg(writer.height, "height")});
                const i64 right = min_of<i64>(left + {block_columns}, {writer.arg(writer.width, "width")});\
{_lines(arrays.statements, 16)}
                for (i64 y = top; y < bottom; y += {height}) {{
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
        return Launch(across * writer.height.ceil_div(rows), 1, (1, height))


def _lines(statements: Iterable[str], indentation: int) -> str:
    return "".join(f"\n{' ' * indentation}{statement}" for statement in statements)
