"""The cases of a stage that the CPU gives runs of their own, and the columns at which a row is cut between them."""

from dataclasses import dataclass, replace

from opspec.codegen.analysis.access import Borders, Pixel, find_borders
from opspec.codegen.analysis.cases import uniform_cases
from opspec.codegen.cpu.interior import interior_of
from opspec.codegen.cpu.lookup import as_lookup
from opspec.codegen.cpu.loop import Loop, over_elements
from opspec.codegen.cpu.plain import with_arguments_clamped
from opspec.codegen.cpu.regions import split_at_rectangle, split_by_formulas, with_columns_rounded_down
from opspec.codegen.cpu.spans import Span, columns_inside, intersection
from opspec.codegen.emit.writer import KernelWriter
from opspec.codegen.lower.integer_sums import factor_sums
from opspec.codegen.lower.ranks import expand_ranks
from opspec.codegen.lower.running_windows import with_running_windows
from opspec.codegen.lower.tile import Tile
from opspec.ir.expr import Expr
from opspec.ir.nodes import FOLDS, Op, Type

_MOST_WORK_OF_TWO_ROWS = 1.8


@dataclass(frozen=True)
class Case:
    pixel: Pixel
    borders: Borders  # those that its runs assume idle


class RowCases:
    """A run counts `x` from `begin` to `end`, and crosses none of `cuts`."""

    def __init__(self, writer: KernelWriter) -> None:
        self.writer, self.graph = writer, writer.graph
        self.begin = self.graph.variable("begin", writer.largest_side - 1)
        self.end = self.graph.variable("end", writer.largest_side)
        self.x = self.graph.node(Op.INDEX, Type.INT, self.begin, self.end, number=-1).named("x")
        self.is_pointwise = writer.is_pointwise
        self.cuts: list[Expr] = []
        self.may_decline_anywhere = False
        self.cases: list[Case] = []
        self._loops: dict[tuple[int, int], tuple[Loop, Tile]] = {}
        if writer.variant.addressing.is_tiled:
            values = with_arguments_clamped(self.graph, factor_sums(self.graph, writer.pixel.values))
            pixel = replace(writer.pixel, values=values)
            cases = self._uniform_cases(with_columns_rounded_down(pixel))
            if len(cases) == 1 and (regions := split_by_formulas(cases[0])):
                cases = regions[0]
                self._cut_at(regions[1])
            for case in cases:
                parts, spans = split_at_rectangle(case)
                self._cut_at(spans)
                self.cases += map(self._interior, parts)

    @property
    def can_take_several_rows(self) -> bool:
        conditions = (condition for case in self.cases for condition in case.pixel.conditions)
        return bool(self.cases) and all(map(self.graph.is_uniform, conditions))

    def needs_no_cuts(self, number: int) -> bool:
        """Whether the case reads only its own column, while others cut the row."""
        pixel = self.cases[number].pixel
        is_own_column = all(self.graph.split_position(load.operands[1]) == (pixel.x, 0) for load in pixel.loads())
        return len(self.cases) > 1 and not self.is_pointwise and self.can_take_several_rows and is_own_column

    def work(self, number: int, height: int) -> int:
        loop = self.loop(number, height)[0]
        flat = over_elements(loop) or loop
        return sum(self.graph.reads[index] for index in flat.work) + len(flat.loads)

    def shares_rows(self, number: int) -> bool:
        """Whether two rows of the case share loads or row sums."""
        has_loops = self.graph.find(self.cases[number].pixel.values, *FOLDS)
        return not has_loops and self.work(number, 2) <= _MOST_WORK_OF_TWO_ROWS * self.work(number, 1)

    def height(self, number: int, height: int) -> int:
        """Beside a case that takes several rows at once, one that gains nothing by it takes them in turn."""
        return 1 if height > 1 and len(self.cases) > 1 and not self.shares_rows(number) else height

    def loop(self, number: int, height: int) -> tuple[Loop, Tile]:
        """One of the cases, for that many rows."""
        if (number, height) not in self._loops:
            self._loops[number, height] = self._loop(self.cases[number], height)
        return self._loops[number, height]

    def _loop(self, case: Case, height: int) -> tuple[Loop, Tile]:
        tile, y = Tile(case.pixel, case.borders, narrows=False), self.graph[case.pixel.y]
        values = [value for (pixel,) in tile.rows(y, self.x, 1, height) for value in pixel]
        values = with_running_windows(self.graph, expand_ranks(self.graph, values))
        return Loop(self.writer.memory, tuple(self.writer.stage.stores), y, self.x, values), tile

    def _uniform_cases(self, pixel: Pixel) -> list[Pixel]:
        """A table of 256 results has every branch in it, and is quicker than any one of them."""
        if self.is_pointwise:
            loop, _ = self._loop(Case(pixel, find_borders(pixel, gathers=False)), 1)
            if as_lookup(over_elements(loop) or loop):
                return [pixel]
        return uniform_cases(pixel)

    def _cut_at(self, spans: list[Span]) -> None:
        self.cuts += [side for span in spans for side in (span.first, span.end)]

    def _interior(self, pixel: Pixel) -> Case:
        interior, span = interior_of(pixel)
        self._cut_at([span] if span else [])
        return Case(interior, self._borders(interior))

    def _borders(self, case: Pixel) -> Borders:
        """Find those that a run assumes idle, and cut the row where they stop being so."""
        borders = find_borders(case, gathers=False)
        idle = (self.graph.nodes[index] for index in sorted(borders.idle))
        spans = [columns_inside(case, *(self.graph[operand] for operand in node.operands)) for node in idle]
        if None in spans:
            self.may_decline_anywhere = True
            self.cuts += [self.graph.convert(borders.reach), self.writer.width - borders.reach]
        if inner := intersection([span for span in spans if span]):
            self._cut_at([inner])
        return borders
