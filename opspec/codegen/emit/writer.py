"""One kernel while it is being written: its graph, its functions, and the text around them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from textwrap import dedent, indent
from typing import Any, TypeVar

from opspec.codegen.analysis.access import Pixel
from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.c_types import C_TYPES
from opspec.codegen.emit.record import Record, args_struct, declaration
from opspec.codegen.emit.render import literal, render_body
from opspec.codegen.emit.shared_tables import repaying_copies
from opspec.codegen.kernel import MAX_TILED_SIDE, PRELUDE_NAME, SHARED, STAGE, Kernel, Target, Variant
from opspec.codegen.lower.cheaper_instructions import magic_divisor, reduce_strength
from opspec.codegen.lower.loads import lower_loads
from opspec.codegen.lower.ranks import expand_pixel_ranks, expand_ranks
from opspec.codegen.lower.running_windows import with_running_windows
from opspec.codegen.lower.stores import store_row
from opspec.codegen.lower.tile import Tile
from opspec.codegen.memory import Memory, identifier
from opspec.codegen.schedules import Schedule
from opspec.ir.expr import Builder, Expr
from opspec.ir.nodes import MAX_SIZE, Node, NodeId, Op, Type
from opspec.ir.passes.device_params import read_element
from opspec.ir.program import Buffer, Program, Stage, symbol_name

_LARGEST_GUESSED_GRID = 2**14
_Fact = TypeVar("_Fact")
PARAMETERS = "const Args& args, const Buffers& buffers"
Writes = Callable[[Expr, Expr, list[list[Expr]]], list[Effect]]
"""What to do with a row of a tile, given its first position and each pixel's values."""


@dataclass(frozen=True)
class Launch:
    """A schedule's geometry: blocks for each sample, threads in a block, and pixels by rows for a thread."""

    blocks: Expr
    threads: int
    tile: tuple[int, int] = (1, 1)
    is_light: bool = False  # a thread needs about 40 registers at most


def _as_used(parameter: str, names: set[str]) -> str:
    """An exported library builds with warnings on, and a function may need no buffer or position."""
    name = re.findall(r"[A-Za-z_]\w*", parameter)[-1]
    return parameter if name in names else f"[[maybe_unused]] {parameter}"


class KernelWriter:
    """`buffers` are all that the kernel touches, and `written` those that it stores to."""

    def __init__(
        self, program: Program, stage: Stage, variant: Variant, buffers: tuple[str, ...], written: tuple[str, ...]
    ) -> None:
        self.program, self.variant, self._written = program, variant, written
        graph = self.graph = Builder()
        # Smaller positions keep a tile's index arithmetic in 32 bits.
        self.largest_side = MAX_TILED_SIDE if variant.addressing.is_tiled else MAX_SIZE
        self._position = [graph.variable(name, self.largest_side - 1) for name in ("y", "x")]
        self._launched = [graph.symbol(symbol_name(STAGE, key), 1, self.largest_side) for key in ("height", "width")]
        self.samples = graph.symbol(symbol_name(STAGE, "samples"), 1, MAX_SIZE)
        used = {name: program.buffers[name] for name in buffers}
        self.memory = Memory(graph, variant, used, strided=frozenset(program.params))
        self.record = Record(graph, program.params, variant)
        self._share_small_tables(stage)
        self._functions: list[str] = []
        self._take_on(stage)

    def _take_on(self, stage: Stage) -> None:
        graph, (y, x) = self.graph, self._position
        self.stage, self.is_pointwise = stage, self.program.is_pointwise(stage)
        values = self._copied([*stage.values, *stage.tile])
        stored = [each.id for each in values[: len(stage.values)]]
        self.pixel = Pixel(graph, expand_pixel_ranks(graph, stored), y.id, x.id)
        self.region = values[len(stage.values) :]
        self.height, self.width = (
            self.copy_of(side).minimum(launched) if stage.launch or side in self.program.rooms else launched
            for side, launched in zip(stage.sizes[:2], self._launched, strict=True)
        )
        self._facts: dict[object, Any] = {}

    def _share_small_tables(self, stage: Stage) -> None:
        """Those that an earlier stage has filled. The record shares its own as they come to be used."""
        program, memory = self.program, self.memory
        looked_up = {load.name for load in program.loads(stage) if program.graph.reads[load.operands[1]]}
        for name, table in memory.buffers.items():
            height, width = map(program.graph.constant, (table.height, table.width))
            if name in looked_up and table.is_table and height == 1 and width:
                source = f"(const {C_TYPES.get(table.dtype)}*)buffers.{memory.members[name]}"
                if copy := self.record.shared.copy_of(source, table.dtype, int(width) * table.channels):
                    memory.shared[name] = copy

    def _copied(self, roots: list[NodeId]) -> list[Expr]:
        """From the program's graph into the kernel's."""
        program, graph = self.program, self.graph
        known = {program.y.id: self._position[0].id, program.x.id: self._position[1].id}
        for place, index in enumerate(program.drawn):
            if program.settled.isdisjoint(program.arguments_of([index]) if program.settled else ()):
                value = program.graph[index]
                known[index] = graph.node(
                    Op.SYMBOL, value.type, name=symbol_name(SHARED, str(place)), declared=value.range
                ).id
        copied = graph.copy(program.graph, roots, lambda index, _: known.get(index))
        return [graph[copied[root]] for root in roots]

    def copy_of(self, index: NodeId) -> Expr:
        return self._copied([index])[0]

    def width_of(self, name: str) -> Expr:
        return self.copy_of(self.program.buffers[name].width)

    def beside(self, stage: Stage) -> "KernelWriter":
        """A writer for one of the stages that share this kernel."""
        part, memory = copy(self), self.memory
        part._take_on(stage)
        used = {*stage.stores, *(load.name for load in part.pixel.loads())}
        part.memory = replace(memory, buffers={name: each for name, each in memory.buffers.items() if name in used})
        return part

    @contextmanager
    def namespace(self, name: str) -> Iterator[None]:
        self.add_text(f"namespace {name} {{")
        yield
        self.add_text(f"}}  // namespace {name}")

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
        roots = expand_ranks(graph, [*guards, *(value for row in rows for values in row for value in values)])
        roots = lower_loads(self.memory, with_running_windows(graph, roots), {x.id, *tile.guarded_columns})
        lowered = iter(reduce_strength(graph, roots, self.variant.target))
        body = Body((), tuple(next(lowered) for _ in guards))
        effects: list[Effect] = []
        for offset, row in enumerate(rows):
            effects += writes(y + offset, x, [[graph[next(lowered)] for _ in values] for values in row])
        return replace(body, effects=tuple(effects))

    def pixel_body(self, writes: Writes) -> Body:
        """One pixel with every border rule in place, and no access wider than an element."""
        graph, pixel = self.graph, self.pixel
        with self.by_elements():
            body = self.tile_body(Tile(pixel), graph[pixel.x], 1, 1, writes)
        if not any(self.memory.buffers[name].is_open for name in self.stage.stores):
            return body
        channel, count = self._copied([self.program.channel.id, self.program.channel_count.id])
        counter = graph.node(Op.INDEX, Type.INT, graph.convert(0), count, number=-1).named("channel")
        effects = (
            replace(each, operands=tuple(graph.substitute(each.operands, {channel.id: counter.id})))
            for each in body.effects
        )
        return Body(tuple(effects), loop=counter.id)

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
        read = {load.name for load in self.pixel.loads() if memory.is_packed(load.name)} - memory.in_block.keys()
        return max((-(-3 // memory.pixel_bytes(name)) for name in read if memory.dtype(name).size < 4), default=0)

    def size(self, body: Body) -> int:
        return sum(self.graph.varies[index] for index in self.graph.cone(body.roots))

    def add_body(
        self, name: str, parameters: str, body: Body, comment: str, can_decline: bool = False, inline: bool = True
    ) -> None:
        lines = render_body(body, self.memory, self.record) + (["    return true;"] if can_decline else [])
        kind = "OPSPEC_FN" if inline else "OPSPEC_APART"
        names = set(re.findall(r"(?<![.\w])[A-Za-z_]\w*", " ".join(lines)))
        declared = (_as_used(parameter, names) for parameter in f"{PARAMETERS}, {parameters}".split(", "))
        header = f"{kind} {'bool' if can_decline else 'void'} {name}({', '.join(declared)}) {{"
        self._functions.append("\n".join([f"// {comment}", header, *lines, "}"]))

    def add_text(self, text: str) -> None:
        self._functions.append(dedent(text).strip())

    def finish(self, title: str, entry: str, schedule: Schedule, launch: Launch) -> Kernel:
        """Wrap the functions, the last of which is `run_block`."""
        blocks, grid = launch.blocks, launch.blocks
        if self.stage.when is not None and self._is_settled(when := self.copy_of(self.stage.when)):
            blocks = when.select(blocks, 0)
        if self._is_settled(grid):  # any grid will do, since a sample's blocks take turns
            sides = self.height, self.width, *self._copied(self.stage.sizes[:2])
            rooms = {side.id: room.id for side, room in zip(sides, self._launched * 2, strict=True)}
            grid = self.graph[self.graph.substitute([grid.id], rooms)[0]].clamp(1, _LARGEST_GUESSED_GRID)
        elif self.record.shared and not self.variant.per_sample:
            grid = repaying_copies(grid, self.samples)
        run = self._run(blocks, launch.threads)
        self.record.shared.is_open = False
        is_settled = not self.program.settled.isdisjoint(self.memory.buffers) and self.variant.per_sample
        if is_settled:
            self._add_settling()
        in_memory = self.variant.per_sample or self.record.needs_memory
        parts = [
            f'// {title}\n// Generated by opspec.\n#include "{PRELUDE_NAME}"',
            self._declarations(),
            *self._functions,
            run,
            self._entry(entry, launch, in_memory, is_settled),
        ]
        prologue = Builder()  # without the tiles, which are most of the graph
        roots = [grid.id, *(value for field in self.record.fields for value in field.values)]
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
            blocks=moved[grid.id],
            threads=launch.threads,
            records_in_memory=in_memory,
            tile=launch.tile,
            schedule=schedule,
        )

    def _is_settled(self, value: Expr) -> bool:
        return any(node.name in self.program.settled for node in self.graph.find([value.id], Op.PARAM))

    def _add_settling(self) -> None:
        """The function that computes those of a record's fields which depend on params in device memory."""
        graph, program = self.graph, self.program
        places = self.record.leave_to_the_device(lambda index: self._is_settled(graph[index]))

        def rule(_: NodeId, node: Node) -> NodeId | None:
            is_read = node.op is Op.PARAM and node.name in program.settled
            return read_element(program, graph, node.name, graph[node.operands[0]]).id if is_read else None

        values = expand_ranks(graph, graph.rewrite(list(places.values()), rule))
        with self.by_elements():
            values = reduce_strength(graph, lower_loads(self.memory, values, set()), self.variant.target)
        effects = (Effect(f"record.{place} = {{}};", (value,)) for place, value in zip(places, values, strict=True))
        self.add_body("fill_record", "Args& record", Body(tuple(effects)), "What the host could not know.")
        moved = (self._moved(name) for name in self.memory.members if name in program.settled)
        body = indent("\n".join([*moved, "fill_record(args, buffers, args);"]), "    ")
        self.add_text(f"OPSPEC_FN void settle(Args& args, Buffers buffers) {{\n{body}\n}}")

    def _pointers(self) -> list[str]:
        members = self.memory.members.items()
        return [f"{'' if name in self._written else 'const '}u8* {member}" for name, member in members]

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
        return "\n\n".join([*parts, *self.record.shared.declarations()])

    def _symbol(self, name: str, attribute: str) -> str:
        symbol: NodeId = self.graph.symbol(symbol_name(name, attribute), -(2**62), 2**62).id
        return self.record.scalar(symbol)

    def _moved(self, name: str) -> str:
        """The statement that points a buffer at the sample's own image."""
        member, take = self.memory.members[name], self.program.takes.get(name)
        if take and self._is_settled(index := self.copy_of(take.index)):
            offset = f"(i64){self.arg(index, 'index')} * {self._symbol(name, 'step')}"
        elif self.variant.per_sample:
            offset = self._symbol(name, "offset")
        else:
            offset = f"sample * {self._symbol(name, 'step')}"
        return f"buffers.{member} = opaque(buffers.{member} + {offset});"

    def _run(self, blocks: Expr, threads: int) -> str:
        lines, per_sample = [], self.variant.per_sample
        if self.variant.target is Target.CPU:
            lines.append("const Args args = shared_args;  // a copy that no store can alias")
        lines += (self._moved(name) for name in self.memory.members if name not in self.memory.in_block)
        lines += self.record.shared.filling(threads)
        takes_turns = per_sample or bool(self.record.shared)
        if takes_turns:
            lines.append(
                f"for (; block < {self.arg(blocks, 'blocks')}; block += grid) run_block(args, buffers, block);"
            )
        else:
            lines.append("run_block(args, buffers, block);")
        record = "shared_args" if self.variant.target is Target.CPU else "args"
        indices = f"i64{' sample' * (not per_sample)}, i64 block, i64{' grid' * takes_turns}"
        body = indent("\n".join(lines), "    ")
        return f"OPSPEC_FN void run(const Args& {record}, Buffers buffers, {indices}) {{\n{body}\n}}"

    def _entry(self, entry: str, launch: Launch, in_memory: bool, is_settled: bool) -> str:
        host = f"OPSPEC_HOST_ENTRY({entry})"
        if self.variant.target is Target.CPU:
            return host
        record = "const Args* __restrict__ records" if in_memory else "const __grid_constant__ Args args"
        can_carry = in_memory and not is_settled
        records = "records_in(records, carried)" if can_carry else "records"
        chosen = f"{records}[{'sample' if self.variant.per_sample else 0}]" if in_memory else "args"
        parameters = ", ".join([*self._pointers(), *["const __grid_constant__ Carried carried"] * can_carry])
        buffers, threads = ", ".join(self.memory.members.values()), launch.threads
        bounds = "OPSPEC_LIGHT_BLOCK" if launch.is_light and not in_memory else "OPSPEC_BLOCK"
        settling = f"""
                const i64 own = (i64)blockIdx.x * {threads} + threadIdx.x;
                if (own < -samples) settle((Args&)records[own], Buffers{{{buffers}}});"""
        return dedent(f"""\
            #ifdef __CUDACC__
            extern "C" __global__ void {bounds}({threads})
            {entry}({record}, i64 samples, {parameters}) {{{settling * is_settled}
                const i64 sample = grid_sample();
                if (sample < samples) run({chosen}, {{{buffers}}}, sample, blockIdx.x, gridDim.x);
            }}
            #else
            {host}
            #endif""")
