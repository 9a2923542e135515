"""Loads for eight pixels: shuffles of a few wide loads where the columns follow a pattern, and otherwise gathers."""

from collections import defaultdict
from dataclasses import dataclass

from opspec.codegen.cpu.loop import Loop
from opspec.codegen.cpu.vector_functions import Vec
from opspec.codegen.cpu.vectors import HALF_BYTES, LANES, Byte, Vectors, verbatim
from opspec.codegen.emit.writer import KernelWriter
from opspec.ir.expr import Expr
from opspec.ir.nodes import INT32, MAX_SIZE, Node, NodeId, Op, Range, Type

PERIOD = 4  # a pattern such as `x // 2` holds from a column that is a multiple of this
_STORED_AS_READ = ("uint8", "uint16", "int32", "float32")
_ANY_INT = Range(*INT32)
_WIDEST_STEP = 32  # in bytes: pixels further apart are gathered


@dataclass(frozen=True)
class _Pattern:
    """The eight lanes' columns, as distances from a column that is computed once."""

    base: Expr
    columns: tuple[int, ...]


class VectorLoads:
    """Rewrites a loop's loads to per-pixel operations that the vectoriser knows. `guards` must hold for them."""

    def __init__(self, writer: KernelWriter, loop: Loop, vectors: Vectors) -> None:
        self.writer, self.loop, self.vectors = writer, loop, vectors
        self.graph, self.memory = loop.graph, loop.memory
        self.loaded: list[Expr] = []
        self.guards: dict[NodeId, None] = {}
        self.is_periodic = False

    def lowered(self) -> list[NodeId]:
        shuffled = self._shuffled_loads()

        def rule(index: NodeId, node: Node) -> NodeId | None:
            if node.op is not Op.LOAD or not self.loop.moves(index):
                return None
            if index in shuffled:
                self.loaded.append(shuffled[index])
                bits = Vec.LOADED.scalar(self.graph, self.loop.x, len(self.loaded) - 1, type=Type.INT, values=_ANY_INT)
            elif (gathered := self._gathered(node)) is not None:
                bits = gathered
            else:
                return None
            assert node.declared is not None
            dtype = self.memory.dtype(node.name).name
            decoder = Vec.AS_READ if dtype in _STORED_AS_READ else Vec[f"FROM_{dtype.upper()}"]
            return decoder.scalar(self.graph, bits, type=node.type, values=node.declared).id

        return self.graph.rewrite(self.loop.values, rule)

    def _fits_lanes(self, name: str) -> bool:
        dtype = self.memory.dtype(name)
        return self.memory.is_packed(name) and dtype.size <= 4 and dtype.name != "uint32"

    def _place_in_pixel(self, load: Node) -> int:
        return load.number * self.memory.dtype(load.name).size if self.memory.is_interleaved(load.name) else 0

    def _pointer(self, name: str) -> Expr:
        return verbatim(self.graph, f"buffers.{self.memory.members[name]}")

    def _pattern(self, column: NodeId) -> _Pattern | None:
        graph, loop = self.graph, self.loop
        moving = (graph.nodes[index].op for index in graph.cone([column]) if loop.moves(index))
        if graph.reads[column] or not {Op.BORDER, Op.CAST}.isdisjoint(moving):
            return None
        for multiple in (1, PERIOD):
            first = graph.variable("first", int(loop.x.range.high), multiple)
            bases, columns = zip(
                *(graph.split_offset(loop.at(column, first + n).id) for n in range(LANES)), strict=True
            )
            if len(set(bases)) == 1:
                self.is_periodic |= multiple > 1
                return _Pattern(graph[graph.substitute(bases[:1], {first.id: loop.x.id})[0]], columns)
        return None

    def _shuffled_loads(self) -> dict[NodeId, Expr]:
        graph, memory = self.graph, self.memory
        loads = {i: node for i in self.loop.work if (node := graph.nodes[i]).op is Op.LOAD}
        loads = {i: n for i, n in loads.items() if self._fits_lanes(n.name) and not self.loop.moves(n.operands[0])}
        patterns = {column: self._pattern(column) for column in dict.fromkeys(n.operands[1] for n in loads.values())}
        rows: dict[tuple[str, Expr], dict[NodeId, list[int]]] = defaultdict(dict)
        for index, load in loads.items():
            pattern, size = patterns[load.operands[1]], memory.pixel_bytes(load.name)
            if pattern and 4 <= (max(pattern.columns) - min(pattern.columns) + 1) * size <= LANES * _WIDEST_STEP:
                row_start = memory.row_offset(load.name, graph[load.operands[0]], load.number)
                start = memory.advance(row_start, pattern.base, size)
                rows[load.name, start][index] = [column * size for column in pattern.columns]
        shuffled = {}
        for (name, start), pixels in rows.items():
            size = memory.dtype(name).size
            row = _Windows(self.vectors, self._pointer(name), start, memory.pixel_bytes(name), list(pixels.values()))
            for index, places in pixels.items():
                shuffled[index] = row.elements(places, self._place_in_pixel(loads[index]), size)
        return shuffled

    def _gathered(self, load: Node) -> Expr | None:
        """A lane fetches a whole word, which the pixel's other channels share, and which never leaves the row."""
        graph, memory, name = self.graph, self.memory, load.name
        if not self._fits_lanes(name) or self.writer.is_pointwise:
            return None  # the rows of a pointwise stage may have been joined, so their length is not the buffer's
        buffer = self.writer.memory.buffers[name]
        copied = graph.copy(self.writer.program.graph, [buffer.height, buffer.width])
        height, width = (graph[copied[size]] for size in (buffer.height, buffer.width))
        if not all(graph.is_uniform(size.id) for size in (height, width)):
            return None
        height, width = height.clamp(0, MAX_SIZE), width.clamp(0, MAX_SIZE)
        row, column = (graph[operand] for operand in load.operands)
        size, place = memory.pixel_bytes(name), self._place_in_pixel(load)
        row_bytes = width * self.writer.memory.pixel_bytes(name)  # `size` is less where the loop is over elements
        pixel = column.clamp(0, MAX_SIZE // size - 1) * size
        first = max(min(place // 4 * 4, size - 4), 0)
        in_row = pixel + first if size >= 4 else pixel.minimum((row_bytes - 4).clamp(0, MAX_SIZE))
        if row_bytes.range.high < 4 or not (self.loop.moves(row.id) or self.loop.moves(in_row.id)):
            return None  # a table whose rows hold a word or less
        self.guards[((row_bytes >= 4) & (row_bytes <= MAX_SIZE - size)).id] = None
        if self.loop.moves(row.id):
            stride = memory.stride(name, "row")
            self.guards[(stride.maximum(-stride) * height + row_bytes <= MAX_SIZE).id] = None
            start = memory.row_offset(name, graph.convert(0), load.number)
            offset = self._wrapping(Vec.ADD_I32, self._wrapping(Vec.MUL_I32, row.clamp(0, MAX_SIZE), stride), in_row)
        else:
            start, offset = memory.row_offset(name, row, load.number), in_row
        word = self._wrapping(Vec.GATHER, self._pointer(name), start, offset)
        if size < 4:  # the row's last pixels lie further up in its last word
            word >>= ((pixel - in_row) & 3) << 3
        operands = word, place - first, memory.dtype(name).size
        return Vec.ELEMENT.scalar(graph, *operands, type=Type.INT, values=_ANY_INT)

    def _wrapping(self, function: Vec, *operands: Expr) -> Expr:
        return function.scalar(self.graph, *operands, type=Type.INT, values=_ANY_INT)


class _Windows:
    """The wide loads from one row. They keep between the first and the last pixel that any lane reads."""

    def __init__(self, vectors: Vectors, pointer: Expr, start: Expr, pixel_bytes: int, reads: list[list[int]]) -> None:
        self.vectors, self.pointer, self.start, self.pixel_bytes = vectors, pointer, start, pixel_bytes
        self.end = max(map(max, reads)) + pixel_bytes
        self.width = next(width for width in (HALF_BYTES, 8, 4) if width <= self.end - min(map(min, reads)))
        self.made: list[tuple[int, int]] = []  # where each one's two halves start

    def elements(self, pixels: list[int], place: int, size: int) -> Expr:
        """Each lane's element, given where its pixel starts and the element's place in a pixel."""
        windows = self._covering(pixels[: LANES // 2], pixels[LANES // 2 :])

        def byte(at: int, half: int) -> Byte:
            window = next(each for each in windows if each[half] <= at < each[half] + self.width)
            return self._load(*window), at - window[half]

        fields = [[byte(at + place + n, lane // 4) for n in range(size)] for lane, at in enumerate(pixels)]
        return self.vectors.from_fields(fields)

    def _covering(self, *halves: list[int]) -> list[tuple[int, int]]:
        spans = [(min(half), max(half) + self.pixel_bytes) for half in halves]
        for window in self.made:
            if all(at <= begin and end <= at + self.width for at, (begin, end) in zip(window, spans, strict=True)):
                return [window]
        (low, _), (high, _) = spans
        last = self.end - self.width
        steps = range(0, max(end - begin for begin, end in spans), self.width)
        windows = [(min(low + step, last), min(high + step, last)) for step in steps]
        self.made += windows
        return windows

    def _load(self, low: int, high: int) -> Expr:
        if self.width == HALF_BYTES == high - low:
            return self.vectors.call(Vec.LOAD, self.pointer, self.start + low)
        starts = self.start + low, self.start + high
        return self.vectors.call(Vec.LOAD_HALVES, self.pointer, *starts, template=str(self.width))
