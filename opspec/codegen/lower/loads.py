"""Loads of elements to fetches of bytes. Neighbouring elements merge into wide fetches."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from opspec.codegen.intrinsics import ANY_WORD, Intrinsic
from opspec.codegen.lower import pixel_pairs
from opspec.codegen.memory import WIDEST_ACCESS, Memory
from opspec.ir.expr import Expr
from opspec.ir.nodes import Node, NodeId, Op, Type

_Address = Callable[[Expr], Expr]  # of a byte, from its place in the row
_FETCH_TYPES = {8: Type.WORD2, 16: Type.WORD4}


@dataclass(frozen=True)
class _Run:
    """Elements close together in one row, by their distance in bytes from a column that the tile shares."""

    name: str
    places: tuple[int, ...]
    is_guarded: bool


def lower_loads(memory: Memory, roots: list[NodeId], guarded_columns: set[NodeId]) -> list[NodeId]:
    """`guarded_columns` keep a word's distance from their row's ends."""
    graph = memory.graph
    runs = dict(_runs(memory, roots, guarded_columns)) if memory.is_wide else {}

    def rule(index: NodeId, node: Node) -> NodeId | None:
        if node.op is not Op.LOAD:
            return pixel_pairs.pair_from_words(graph, node)
        row, column = (graph[operand] for operand in node.operands[:2])
        size = memory.dtype(node.name).size
        merged = _merged(memory, runs[index], graph.nodes[index], row, column) if index in runs else None
        word, byte = merged or (_element(memory, node, row, column), 0)
        assert node.declared is not None
        element_of = Intrinsic[f"{memory.dtype(node.name).name.upper()}_OF"]
        return element_of.call(graph, word, byte // size, values=node.declared).id

    return graph.rewrite(roots, rule)


def _element(memory: Memory, load: Node, row: Expr, column: Expr) -> Expr:
    name, size = load.name, memory.dtype(load.name).size
    if not (memory.is_wide and memory.is_packed(name) and memory.graph.varies[row.id]):
        channel = memory.graph[load.operands[2]] if load.operands[2:] else load.number
        return _fetch(memory.element_offset(name, row, column, channel), size, name=name)
    in_row = memory.advance(0, column, memory.pixel_bytes(name)) + load.number * size * memory.is_interleaved(name)
    return _fetch(memory.address(name, row, load.number, in_row), size, name=_origin(memory, name))


def _origin(memory: Memory, name: str) -> str:
    """What `Memory.address` counts from."""
    return name if name in memory.in_block else ""


def _place(memory: Memory, load: Node) -> int:
    offset = memory.graph.split_offset(load.operands[1])[1]
    within_pixel = load.number * memory.dtype(load.name).size if memory.is_interleaved(load.name) else 0
    return offset * memory.pixel_bytes(load.name) + within_pixel


def _runs(memory: Memory, roots: list[NodeId], guarded_columns: set[NodeId]) -> Iterator[tuple[NodeId, _Run]]:
    graph = memory.graph
    groups: dict[tuple[str, NodeId, NodeId, int], dict[int, NodeId]] = defaultdict(dict)
    for index in graph.cone(roots):
        node = graph.nodes[index]
        is_in_memory = node.op is Op.LOAD and node.name not in memory.shared
        if is_in_memory and memory.is_packed(node.name) and memory.dtype(node.name).size <= 4:
            base = graph.split_offset(node.operands[1])[0]
            plane = 0 if memory.is_interleaved(node.name) else node.number
            groups[node.name, node.operands[0], base, plane][_place(memory, node)] = index
    for (name, _, base, _), loads in groups.items():
        clusters: list[list[int]] = []
        for place in sorted(loads):
            if not clusters or place - clusters[-1][-1] > WIDEST_ACCESS:
                clusters.append([])
            clusters[-1].append(place)
        for cluster in clusters:
            run = _Run(name, tuple(cluster), base in guarded_columns)
            yield from ((loads[place], run) for place in cluster if len(cluster) > 1)


def _merged(memory: Memory, run: _Run, load: Node, row: Expr, column: Expr) -> tuple[Expr, int] | None:
    """The word that holds the element and its byte in that word, by whichever way takes the fewest fetches."""
    size = memory.dtype(run.name).size
    base = column - memory.graph.split_offset(load.operands[1])[1]
    address = partial(memory.address, run.name, row, load.number)
    is_aligned = memory.has_aligned_rows(run.name)
    known = memory.known_alignment(run.name, base) if is_aligned else 1
    ways: list[tuple[int, Callable[[], tuple[Expr, int]] | None]] = [(len(run.places), None)]
    place = _place(memory, load)
    if known > size:
        chunks = len({each // known for each in run.places})
        ways.append((chunks, lambda: _from_chunk(memory, run, address, base, place, known)))
    if size < 4 and known < 4 and (is_aligned or run.is_guarded):
        words = (run.places[-1] - run.places[0] + 7) // 4
        ways.append((words, lambda: _from_shifted_words(memory, run, address, base, place)))
    best = min(ways, key=lambda way: way[0])[1]
    return best() if best else None


def _from_chunk(memory: Memory, run: _Run, address: _Address, base: Expr, place: int, known: int) -> tuple[Expr, int]:
    """Fetch the smallest aligned chunk that holds the element's neighbours too."""
    size, pixel_bytes = memory.dtype(run.name).size, memory.pixel_bytes(run.name)
    neighbours = [each for each in run.places if each // known == place // known]
    width = size
    while neighbours[0] // width != neighbours[-1] // width:
        width *= 2
    start = place // width * width
    passes_last_pixel = start + width > (run.places[-1] // pixel_bytes + 1) * pixel_bytes
    memory.require(run.name, width, whole_rows=passes_last_pixel)
    chunk = _fetch(address(memory.advance(0, base, pixel_bytes) + start), width, name=_origin(memory, run.name))
    word = Intrinsic.WORD_OF.call(memory.graph, chunk, (place - start) // 4) if width > 4 else chunk
    return word, (place - start) % 4


def _from_shifted_words(memory: Memory, run: _Run, address: _Address, base: Expr, place: int) -> tuple[Expr, int]:
    """Fetch the aligned words around the run, and shift them by its misalignment."""
    graph, first = memory.graph, run.places[0]
    length = run.places[-1] + memory.dtype(run.name).size - first
    in_row = memory.advance(0, base, memory.pixel_bytes(run.name)) + first
    if memory.has_aligned_rows(run.name):  # then every row of the tile has the same misalignment
        memory.require(run.name, 4, whole_rows=True)
        misalignment = in_row & 3
        start = address(in_row & -4)
    else:
        misalignment = address(in_row) & 3
        start = address(in_row) & -4

    def word(number: int) -> Expr:
        is_needed = misalignment > 4 * number - length
        if not is_needed.range.high:
            return graph.convert(0)
        return _fetch(start + 4 * number, 4, is_needed, _origin(memory, run.name))

    number, byte = divmod(place - first, 4)
    return Intrinsic.FUNNEL.call(graph, word(number), word(number + 1), misalignment * 8), byte


def _fetch(offset: Expr, size: int, condition: Expr | None = None, name: str = "") -> Expr:
    """With no buffer's name, the offset is an address."""
    operands = [offset] if condition is None or condition.range.low else [offset, condition]
    return offset.builder.node(
        Op.FETCH, _FETCH_TYPES.get(size, Type.WORD), *operands, name=name, number=size, declared=ANY_WORD
    )
