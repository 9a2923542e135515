"""One kernel while it is being written: its graph, its functions, and the text around them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from textwrap import dedent, indent
from typing import Any, TypeVar

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.record import Record, args_struct, declaration
from opspec.codegen.emit.render import literal, render_body
from opspec.codegen.kernel import MAX_TILED_SIDE, PRELUDE_NAME, STAGE, Kernel, Target, Variant
from opspec.codegen.lower.cheaper_instructions import magic_divisor, reduce_strength
from opspec.codegen.lower.loads import lower_loads
from opspec.codegen.lower.sorting_networks import expand_ranks
from opspec.codegen.lower.stores import store_row
from opspec.codegen.lower.tile import Tile
from opspec.codegen.memory import Memory, identifier
from opspec.codegen.schedules import Schedule
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import MAX_SIZE, NodeId
from opspec.ir.program import Buffer, Program, Stage, symbol_name

_Fact = TypeVar("_Fact")
PARAMETERS = "const Args& args, const Buffers& buffers"
UNUSED = "[[maybe_unused]]"  # an exported library builds with warnings on
Writes = Callable[[Expr, Expr, list[list[Expr]]], list[Effect]]
"""What to do with a row of a tile, given its first position and each pixel's values."""


@dataclass(frozen=True)
class Launch:
    """A schedule's geometry: blocks for each sample, threads in a block, and pixels by rows for a thread."""

    blocks: Expr
    threads: int
    tile: tuple[int, int] = (1, 1)


def buffers_of(program: Program, stage: Stage) -> list[str]:
    """The buffers that a stage reads, then those that it writes."""
    read = {load.name for load in program.loads(stage)}
    return [*(name for name in program.buffers if name in read), *stage.stores]


def _as_used(parameter: str, lines: list[str]) -> str:
    """A function that fills a table may touch no buffer."""
    member_access = parameter.split()[-1] + "."
    return parameter if any(member_access in line for line in lines) else f"{UNUSED} {parameter}"


class KernelWriter:
    def __init__(self, program: Program, stage: Stage, variant: Variant) -> None:
        self.program, self.stage, self.variant = program, stage, variant
        graph = self.graph = Builder()
        # Smaller positions keep a tile's index arithmetic in 32 bits.
        self.largest_side = MAX_TILED_SIDE if variant.addressing.is_tiled else MAX_SIZE
        y, x = (graph.variable(name, self.largest_side - 1) for name in ("y", "x"))
        positions = {program.y.id: y.id, program.x.id: x.id}
        copied = graph.copy(program.graph, [*stage.values, *stage.tile], lambda index, _: positions.get(index))
        self.pixel = Pixel(graph, expand_ranks(graph, [copied[value] for value in stage.values]), y.id, x.id)
        self.region = [graph[copied[size]] for size in stage.tile]
        self.height, self.width = (
            graph.symbol(symbol_name(STAGE, key), 1, self.largest_side) for key in ("height", "width")
        )
        self.samples = graph.symbol(symbol_name(STAGE, "samples"), 1, MAX_SIZE)
        buffers = {name: program.buffers[name] for name in buffers_of(program, stage)}
        self.memory = Memory(graph, variant, buffers, strided=frozenset(program.params))
        self.record = Record(graph, program.params)
        self.is_pointwise = program.is_pointwise(stage)
        self._functions: list[str] = []
        self._facts: dict[object, Any] = {}

    def part(self, pixel: Pixel, written: list[str], line: Buffer) -> "KernelWriter":
        """A writer for some of the stage's work, in the same kernel, that may also use a line of the block's own."""
        part, memory = copy(self), self.memory
        used = {*written, *(load.name for load in pixel.loads())}
        buffers = {name: each for name, each in (memory.buffers | {line.name: line}).items() if name in used}
        members = memory.members | {line.name: identifier(line.name)}
        part.memory = replace(memory, buffers=buffers, members=members, line=line.name)
        part.stage = replace(self.stage, stores={name: (0,) * buffers[name].channels for name in written})
        part.pixel, part._facts = pixel, {}
        return part

    def once(self, analysis: Callable[["KernelWriter"], _Fact]) -> _Fact:
        """What both the choice of a schedule and its lowering need to know."""
        if analysis not in self._facts:
            self._facts[analysis] = analysis(self)
        fact: _Fact = self._facts[analysis]
        return fact

    def arg(self, value: Expr, label: str) -> str:
        """The text for a value that the prologue computes."""
        is_constant = self.graph.constant(value.id) is not None
        return literal(value.node) if is_constant else self.record.scalar(value.id, label)

    def quotient(self, index: str, divisor: Expr, label: str) -> str:
        """The text that divides a 31-bit index by a count that the prologue computes."""
        magic, shift = magic_divisor(divisor.clamp(1, self.largest_side))
        return f"divide_by_magic({index}, {self.arg(magic, label + '_magic')}, {self.arg(shift, label + '_shift')})"

    def store(self, y: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
        """The `Writes` of a stage that stores each position's values there."""
        effects: list[Effect] = []
        first = 0
        for name, values in self.stage.stores.items():
            effects += store_row(self.memory, name, y, x, [pixel[first : first + len(values)] for pixel in pixels])
            first += len(values)
        return effects

    def tile_body(self, tile: Tile, x: Expr, width: int, height: int, writes: Writes) -> Body:
        """Instantiate a tile whose first position is (`y`, `x`), and take it down to machine operations."""
        graph, y = self.graph, self.graph[tile.pixel.y]
        rows = tile.rows(y, x, width, height)
        guards = tile.guards()
        roots = [*guards, *(value for row in rows for values in row for value in values)]
        roots = lower_loads(self.memory, roots, {x.id, *tile.guarded_columns})
        lowered = iter(reduce_strength(graph, roots, self.variant.target))
        body = Body((), tuple(next(lowered) for _ in guards))
        effects: list[Effect] = []
        for offset, row in enumerate(rows):
            effects += writes(y + offset, x, [[graph[next(lowered)] for _ in values] for values in row])
        return replace(body, effects=tuple(effects))

    def pixel_body(self, writes: Writes) -> Body:
        """One pixel with every border rule in place, and no access wider than an element."""
        with self.by_elements():
            return self.tile_body(Tile(self.pixel), self.graph[self.pixel.x], 1, 1, writes)

    @contextmanager
    def by_elements(self) -> Iterator[None]:
        memory = self.memory
        is_wide, memory.is_wide = memory.is_wide, False
        try:
            yield
        finally:
            memory.is_wide = is_wide

    def word_slack(self) -> int:
        """How many pixels a load of whole words may pass the elements that it is for."""
        memory = self.memory
        if memory.is_aligned or not memory.is_wide:
            return 0
        read = {load.name for load in self.pixel.loads() if memory.is_packed(load.name)}
        return max((-(-3 // memory.pixel_bytes(name)) for name in read if memory.dtype(name).size < 4), default=0)

    def size(self, body: Body) -> int:
        return sum(self.graph.varies[index] for index in self.graph.cone(body.roots))

    def add_body(
        self, name: str, parameters: str, body: Body, comment: str, can_decline: bool = False, inline: bool = True
    ) -> None:
        lines = render_body(body, self.memory, self.record) + (["    return true;"] if can_decline else [])
        kind = "OPSPEC_FN" if inline else "OPSPEC_APART"
        shared = (_as_used(parameter, lines) for parameter in PARAMETERS.split(", "))
        header = f"{kind} {'bool' if can_decline else 'void'} {name}({', '.join(shared)}, {parameters}) {{"
        self._functions.append("\n".join([f"// {comment}", header, *lines, "}"]))

    def add_text(self, text: str) -> None:
        self._functions.append(dedent(text).strip())

    def finish(self, title: str, entry: str, schedule: Schedule, launch: Launch) -> Kernel:
        """Wrap the functions, the last of which is `run_block`."""
        run = self._run(launch.blocks, self.variant.per_sample)
        in_memory = self.variant.per_sample or self.record.needs_memory
        parts = [
            f'// {title}\n// Generated by opspec.\n#include "{PRELUDE_NAME}"',
            self._declarations(),
            *self._functions,
            run,
            self._entry(entry, launch.threads, in_memory),
        ]
        prologue = Builder()  # without the tiles, which are most of the graph
        roots = [launch.blocks.id, *(value for field in self.record.fields for value in field.values)]
        moved = prologue.copy(self.graph, roots)
        return Kernel(
            target=self.variant.target,
            entry=entry,
            source="\n\n".join(parts) + "\n",
            graph=prologue,
            fields=tuple(
                replace(field, values=tuple(map(moved.__getitem__, field.values))) for field in self.record.fields
            ),
            buffers=tuple(self.memory.buffers),
            alignments=self.memory.alignments,
            blocks=moved[launch.blocks.id],
            threads=launch.threads,
            records_in_memory=in_memory,
            tile=launch.tile,
            schedule=schedule,
        )

    def _pointers(self) -> list[str]:
        members = self.memory.members.items()
        return [f"{'' if name in self.stage.stores else 'const '}u8* {member}" for name, member in members]

    def _declarations(self) -> str:
        pointers = "".join(f"    {pointer};\n" for pointer in self._pointers())
        parts = [
            f"// Computed on the host, once per call.\n{args_struct(self.record.fields)}",
            f"struct Buffers {{\n{pointers}}};",
        ]
        for table in self.record.constant_tables.values():
            items = [literal(self.graph.nodes[item]) for item in table.values]
            rows = "".join(f"    {', '.join(items[start : start + 12])},\n" for start in range(0, len(items), 12))
            parts.append(f"OPSPEC_TABLE {declaration(table)} = {{\n{rows}}};")
        return "\n\n".join(parts)

    def _symbol(self, name: str, attribute: str) -> str:
        symbol: NodeId = self.graph.symbol(symbol_name(name, attribute), -(2**62), 2**62).id
        return self.record.scalar(symbol)

    def _run(self, blocks: Expr, per_sample: bool) -> str:
        lines = []
        if self.variant.target is Target.CPU:
            lines.append("const Args args = shared_args;  // a copy that no store can alias")
        for name, member in self.memory.members.items():
            offset = self._symbol(name, "offset") if per_sample else f"sample * {self._symbol(name, 'step')}"
            lines.append(f"buffers.{member} = opaque(buffers.{member} + {offset});")
        if per_sample:
            lines.append(
                f"for (; block < {self.arg(blocks, 'blocks')}; block += grid) run_block(args, buffers, block);"
            )
        else:
            lines.append("run_block(args, buffers, block);")
        record = "shared_args" if self.variant.target is Target.CPU else "args"
        indices = "i64, i64 block, i64 grid" if per_sample else "i64 sample, i64 block, i64"
        body = indent("\n".join(lines), "    ")
        return f"OPSPEC_FN void run(const Args& {record}, Buffers buffers, {indices}) {{\n{body}\n}}"

    def _entry(self, entry: str, threads: int, in_memory: bool) -> str:
        host = f"OPSPEC_HOST_ENTRY({entry})"
        if self.variant.target is Target.CPU:
            return host
        record = "const Args* __restrict__ records" if in_memory else "const __grid_constant__ Args args"
        chosen = f"records[{'sample' if self.variant.per_sample else 0}]" if in_memory else "args"
        buffers = ", ".join(self.memory.members.values())
        return dedent(f"""\
            #ifdef __CUDACC__
            extern "C" __global__ void OPSPEC_BLOCK({threads})
            {entry}({record}, i64 samples, {", ".join(self._pointers())}) {{
                const i64 sample = grid_sample();
                if (sample < samples) run({chosen}, {{{buffers}}}, sample, blockIdx.x, gridDim.x);
            }}
            #else
            {host}
            #endif""")
