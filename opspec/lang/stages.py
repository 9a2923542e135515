"""The built-ins that add a stage of their own: tables, running sums and reductions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from opspec.errors import Code
from opspec.ir.expr import Expr
from opspec.ir.nodes import COLUMNS, INT32, INT64, MAX_SIZE, ROWS, NodeId, Op, Range, Type
from opspec.ir.program import Buffer, Check, Kind, Program, Role, Stage
from opspec.ir.ranges import ANY_FLOAT, hull, sums_of, table_dtype
from opspec.lang.values import (
    Channels,
    LangError,
    NeedsChannelCount,
    Table,
    Value,
    as_items,
    integer,
    number,
    plain,
    static_integer,
    vector,
)
from opspec.spec.fields import MAX_CHANNELS

TABLE_KINDS = {"table": Kind.MAP, "cumulative": Kind.SCAN, "integral": Kind.INTEGRAL}
DECORATORS = (*TABLE_KINDS, "recurrence")
REDUCTIONS = ("histogram", "minimum", "maximum", "total")
_MAX_AREA = 2**38  # more pixels than any memory holds, and few enough that sums of 16-bit values fit
_MAX_BINS = 65_536


def checked_size(program: Program, value: Value, purpose: str, owner: str) -> Expr:
    """A size that each call checks. It is also clamped, so that ranges hold even where no check can run."""
    size = program.graph.convert(integer(value, purpose), Type.INT)
    if not program.graph.is_uniform(size.id):
        raise LangError(f"{purpose} depends on pixels or positions", "compute it from sizes, params and options")
    fits = (size >= 1) & (size <= MAX_SIZE)
    if fits.range.high == 0:
        raise LangError(f"{purpose} is never between 1 and 2^31 - 1", "correct the expression")
    if fits.range.low == 0:
        program.checks.append(Check(fits.id, Code.BAD_SIZE, f"{owner}: {purpose} must lie between 1 and 2^31 - 1"))
    return size.clamp(1, MAX_SIZE)


@dataclass(frozen=True)
class _Region:
    """What a reduction covers: a grid of equal tiles, from the origin."""

    grid: tuple[Expr, ...]  # empty for one tile that needs no index
    tile: tuple[Expr, ...]


@dataclass
class Stages:
    program: Program
    owner: str
    first_input: Buffer

    def table(self, sizes: list[Value], entry: Callable[[list[Value]], Value], kind: Kind) -> Table:
        """Compute `entry` once for each index, in a kernel of its own, and keep it or its running sums."""
        if kind is Kind.INTEGRAL and len(sizes) != 2:
            raise LangError("an integral has two sizes", "write `@integral(rows, columns)`")
        shape, indices = self._axes(sizes)
        result = plain(entry(list(indices)))
        values = self.program.graph.promote(self._channels(result), Type.INT)
        bound = self._at_own_position(values, indices, shape)
        held, least_bytes = hull([value.range for value in values]), 1
        if kind is Kind.SCAN:
            held, least_bytes = self._summed(values, shape[-1].range.high, "a running sum"), 4
        elif kind is Kind.INTEGRAL:
            held, least_bytes = self._summed(values, _MAX_AREA, "an integral"), 8
            is_modest = shape[0] * shape[1] <= _MAX_AREA
            self.program.checks.append(Check(is_modest.id, Code.BAD_SIZE, f"{self.owner}: a table is too large"))
        buffer = self._workspace(table_dtype(values[0].type, held, least_bytes), len(values), shape, held)
        self._add(Stage(kind, buffer.height, buffer.width, {buffer.name: bound}))
        return Table(shape, lambda at: self._read(buffer, shape, at), isinstance(result, tuple))

    def recurrence(self, sizes: list[Value], start: Value, entry: Callable[[list[Value]], Value]) -> Table:
        """Each entry is also given the one before it along the last index, and the first is given `start`."""
        graph, (shape, indices) = self.program.graph, self._axes(sizes)
        firsts = graph.promote(self._channels(start), Type.INT)
        type, holds_vectors = firsts[0].type, isinstance(plain(start), tuple)
        held = ANY_FLOAT if type.is_float else Range(*INT32)
        buffer = self._workspace(table_dtype(type, held), len(firsts), shape, held)
        stored = self._read(buffer, shape, (*indices[:-1], indices[-1] - 1))
        before = tuple((indices[-1] > 0).select(old, first) for old, first in zip(stored, firsts, strict=True))
        values = graph.promote(self._channels(entry([*indices, before if holds_vectors else before[0]])), type)
        if len(values) != len(firsts) or values[0].type is not type:
            hint = "give `start` the length and the type of an entry, as in `start=f64([0, 0])`"
            raise LangError("a recurrence's entries are not like its `start`", hint)
        values = values if type.is_float else [value.clamp(*INT32) for value in values]
        bound = self._at_own_position(values, indices, shape)
        self._add(Stage(Kind.RECURRENCE, buffer.height, buffer.width, {buffer.name: bound}))
        return Table(shape, lambda at: self._read(buffer, shape, at), holds_vectors)

    def _axes(self, sizes: list[Value]) -> tuple[tuple[Expr, ...], list[Expr]]:
        """A table's shape, and a variable for each index."""
        graph = self.program.graph
        if not sizes:
            raise LangError("a table needs its sizes", "write `@table(rows, columns)`")
        shape = tuple(self._size(size, "a table's size") for size in sizes)
        prefix = f"index{len(graph.nodes)}"
        return shape, [graph.variable(f"{prefix}_{axis}", int(size.range.high) - 1) for axis, size in enumerate(shape)]

    def _at_own_position(self, values: list[Expr], indices: list[Expr], shape: tuple[Expr, ...]) -> tuple[NodeId, ...]:
        self._check_closed(values, indices)
        places = [*self._unravel(shape[:-1]), self.program.x.minimum(int(shape[-1].range.high) - 1)]
        by_index = {index.id: place.id for index, place in zip(indices, places, strict=True)}
        return tuple(self.program.graph.substitute([value.id for value in values], by_index))

    def histogram(self, value: Value, bins: Value, grid: Value = (), tile: Value = ()) -> Value:
        count = static_integer(bins, "the number of bins")
        if not 1 <= count <= _MAX_BINS:
            raise LangError(f"a histogram has 1 to {_MAX_BINS:,} bins, not {count}", "scale the values down")
        graph = self.program.graph
        values = [graph.convert(integer(item, "a value to count"), Type.INT) for item in self._channels(value)]
        region = self._region(grid, tile)
        amounts = [graph.convert((item >= 0) & (item < count), Type.INT) for item in values]
        slots = [item.clamp(0, count - 1) for item in values]
        shape = (*region.grid, graph.convert(count))
        buffer = self._reduce(Kind.SUM, region, shape, amounts, slots)
        return Table(shape, lambda at: self._read(buffer, shape, at), isinstance(plain(value), tuple))

    def total(self, value: Value, grid: Value = (), tile: Value = ()) -> Value:
        amounts = self.program.graph.promote(self._channels(value), Type.INT)
        return self._one_per_tile(Kind.SUM, value, self._region(grid, tile), amounts, lambda _, held: held)

    def minimum(self, value: Value, grid: Value = (), tile: Value = ()) -> Value:
        return self._extreme(-1, value, self._region(grid, tile))

    def maximum(self, value: Value, grid: Value = (), tile: Value = ()) -> Value:
        return self._extreme(1, value, self._region(grid, tile))

    def _extreme(self, sign: int, value: Value, region: _Region) -> Value:
        """Both extremes are the largest of keys that count up from 0, so that every table starts as zeros."""
        graph = self.program.graph
        values = graph.promote(self._channels(value), Type.INT)
        if values[0].type is Type.F64:
            raise LangError("`minimum` and `maximum` take integers and f32, not f64", "convert it with `f32`")
        is_float = values[0].type.is_float
        keys = [(graph.node(Op.ORDER_KEY, Type.INT, item) if is_float else item) * sign for item in values]
        floor = int(hull([key.range for key in keys]).low)
        # NaN counts as 0, which for floats is also the key of a NaN.
        amounts = [item.equals(item).select(key - floor, 0) for item, key in zip(values, keys, strict=True)]

        def decode(channel: int, held: Expr) -> Expr:
            key = (held + floor) * sign
            if is_float:
                return graph.node(Op.FROM_ORDER_KEY, Type.F32, key.clamp(*INT32))
            return key.clamp(values[channel].range.low, values[channel].range.high)

        return self._one_per_tile(Kind.MAXIMUM, value, region, amounts, decode)

    def _one_per_tile(
        self, kind: Kind, value: Value, region: _Region, amounts: list[Expr], decode: Callable[[int, Expr], Expr]
    ) -> Value:
        zero = self.program.graph.convert(0)
        shape = (*region.grid, zero + 1)
        buffer = self._reduce(kind, region, shape, amounts, [zero] * len(amounts))

        def read(at: tuple[Expr, ...]) -> tuple[Expr, ...]:
            return tuple(decode(channel, held) for channel, held in enumerate(self._read(buffer, shape, (*at, zero))))

        holds_vectors = isinstance(plain(value), tuple)
        if region.grid:
            return Table(region.grid, read, holds_vectors)
        return read(()) if holds_vectors else read(())[0]

    def _reduce(
        self, kind: Kind, region: _Region, shape: tuple[Expr, ...], amounts: list[Expr], slots: list[Expr]
    ) -> Buffer:
        self._check_closed([*amounts, *slots], [self.program.y, self.program.x])
        area = region.tile[0] * region.tile[1]
        self.program.checks.append(Check((area <= _MAX_AREA).id, Code.BAD_SIZE, f"{self.owner}: a tile is too large"))
        if kind is Kind.SUM:
            held = self._summed(amounts, min(area.range.high, _MAX_AREA), "a total")
        else:
            held = Range(0, max(amount.range.high for amount in amounts))
        buffer = self._workspace("int64", len(amounts), shape, held)
        counts = region.grid or (self.program.graph.convert(1),) * 2
        height, width = (self._size(size * n, "a grid's size") for size, n in zip(region.tile, counts, strict=True))
        stores = {buffer.name: tuple(amount.id for amount in amounts)}
        tile = tuple(size.id for size in region.tile)
        self._add(Stage(kind, height.id, width.id, stores, tuple(slot.id for slot in slots), tile))
        return buffer

    def _region(self, grid: Value, tile: Value) -> _Region:
        graph = self.program.graph
        counts, sizes = vector(grid), vector(tile)
        if len(counts) not in (0, 2) or len(sizes) not in (0, 2):
            raise LangError("`grid` and `tile` each take two sizes", "write `grid=[rows, columns]`")
        checked = tuple(self._size(count, "a grid's size") for count in counts)
        if sizes:
            return _Region(checked, tuple(self._size(size, "a tile's size") for size in sizes))
        whole = graph[self.first_input.height], graph[self.first_input.width]
        spread = zip(whole, checked or (graph.convert(1),) * 2, strict=True)
        return _Region(checked, tuple(size.ceil_div(count).clamp(1, MAX_SIZE) for size, count in spread))

    def _summed(self, values: list[Expr], count: float, what: str) -> Range:
        integer(values[0], f"each term of {what}")
        held = sums_of(hull([value.range for value in values]), count)
        if not held.within(*INT64):
            raise LangError(f"{what} may not fit 64 bits", "bound its terms with `clamp`", "E211")
        return held

    def _channels(self, value: Value) -> list["Expr | float"]:
        if isinstance(plain(value), Channels):
            raise NeedsChannelCount
        items = as_items(value)
        most = max(MAX_CHANNELS, self.first_input.channels)
        if not 1 <= len(items) <= most:
            raise LangError(f"a table holds 1 to {most} channels, not {len(items)}", "give it another axis")
        return [number(item) for item in items]

    def _check_closed(self, values: list[Expr], allowed: list[Expr]) -> None:
        graph = self.program.graph
        used = set(graph.find([value.id for value in values], Op.VARIABLE))
        if used - {variable.node for variable in allowed} or any(graph.open_loops[value.id] for value in values):
            hint = "use only its own arguments as positions, as in `src[row, column]`"
            raise LangError("a table or a reduction cannot depend on the position or loop around it", hint)

    def _size(self, value: Value, purpose: str) -> Expr:
        return checked_size(self.program, value, purpose, self.owner)

    def _unravel(self, shape: tuple[Expr, ...]) -> list[Expr]:
        """The leading indices of a table, from the row that they share."""
        row = self.program.y
        places: list[Expr] = []
        for size in reversed(shape[1:]):
            places.insert(0, row % size)
            row //= size
        return [row.minimum(int(shape[0].range.high) - 1), *places] if shape else []

    def _workspace(self, dtype: str, channels: int, shape: tuple[Expr, ...], held: Range) -> Buffer:
        one = self.program.graph.convert(1)
        rows = reduce(lambda count, size: self._size(count * size, "a table's size"), shape[:-1], one)
        name = f"<table{len(self.program.buffers)}>"
        self.program.buffers[name] = Buffer(
            name, Role.WORKSPACE, dtype, channels, rows.id, shape[-1].id, held, is_table=True
        )
        return self.program.buffers[name]

    def _add(self, stage: Stage) -> None:
        self.program.stages.append(self.program.without_idle_borders(stage))

    def _read(self, buffer: Buffer, shape: tuple[Expr, ...], at: tuple[Expr, ...]) -> tuple[Expr, ...]:
        graph = self.program.graph
        row = graph.convert(0)
        for place, size in zip(at[:-1], shape, strict=False):
            row = (row * size).minimum(MAX_SIZE) + graph.border("replicate", place, size, ROWS)
        row = graph.border("replicate", row, graph[buffer.height], ROWS)
        return self.program.load(buffer, row, graph.border("replicate", at[-1], shape[-1], COLUMNS))
