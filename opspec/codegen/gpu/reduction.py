"""Lowers `Reduction`. Its phases are explicit, so the host can run each as a loop."""

from dataclasses import dataclass
from functools import reduce

from opspec.codegen.analysis.access import find_borders
from opspec.codegen.body import Body, Effect
from opspec.codegen.emit.tables import table_row
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch, Writes
from opspec.codegen.kernel import Target
from opspec.codegen.lower.tile import Tile
from opspec.codegen.schedules import Reduction
from opspec.ir.expr import Expr
from opspec.ir.program import Kind

_THREADS = 256
_BLOCK_PIXELS = 65_536
_PROCESSORS, _BLOCKS_TO_FILL_GPU = 128, 1500
_SHARED_COUNTERS = 8192
_BANKS = 32


@dataclass(frozen=True)
class _Sink:
    """Where a block gathers its contributions: what each phase of `run_block` does with them."""

    pointer: str
    writes: Writes
    prepare: str
    gather: str
    flush: str


def single_position(writer: KernelWriter) -> Body:
    return writer.pixel_body(writer.once(_sink).writes)


def write_reduction(writer: KernelWriter, reduction: Reduction) -> Launch:
    graph, (name,) = writer.graph, writer.stage.stores
    threads, sink = _threads(writer), writer.once(_sink)
    parameters = f"{sink.pointer} bins, i32 y, i32 x"
    writer.add_body("pixel", parameters, writer.once(single_position), "Any one position's contribution.")
    tile_height, tile_width = writer.region
    width, attempt = reduction.width, "false"
    if writer.variant.addressing.is_tiled:
        starts_at_zero = writer.stage.tile[1] == writer.stage.width
        x = graph.variable("x", writer.largest_side - 1, multiple=width if starts_at_zero else 1)
        slack = writer.word_slack()
        tile = Tile(writer.pixel, find_borders(writer.pixel, gathers=True), slack)
        body = writer.tile_body(tile, x, width, 1, sink.writes)
        writer.add_body("tile", parameters, body, f"{width} positions at once.", can_decline=True)
        inside = f"x >= {slack} && x < {writer.arg(writer.width - width - slack + 1, 'last_column')}"
        attempt = f"count == {width} && {inside} && tile(args, buffers, bins, y, x)"
    groups_across = tile_width.ceil_div(width)
    groups = groups_across * tile_height
    chunks = groups.ceil_div(_block_pixels(writer) // width)
    per_block = writer.arg(groups.ceil_div(chunks.maximum(1)), "block_groups")
    grid_width = writer.width // tile_width
    index = "u32" if writer.variant.addressing.is_tiled else "u64"
    across, columns = writer.arg(groups_across, "groups_across"), writer.arg(tile_width, "tile_width")
    row = (
        writer.quotient("group", groups_across, "across") if writer.variant.addressing.is_tiled else f"group / {across}"
    )
    writer.add_text(f"""
        OPSPEC_FN void gather({PARAMETERS}, {sink.pointer} bins, i64 region, i64 chunk, u32 thread) {{
            const i32 top = region / {writer.arg(grid_width, "grid_width")} * {writer.arg(tile_height, "tile_height")};
            const i32 left = region % {writer.arg(grid_width, "grid_width")} * {columns};
            const {index} end = min_of<i64>((chunk + 1) * {per_block}, {writer.arg(groups, "groups")});
            for ({index} group = chunk * {per_block} + thread; group < end; group += {threads}) {{
                const i32 row = {row}, y = top + row;
                const i32 column = (group - ({index})row * {across}) * {width};
                const i32 x = left + column, count = min_of<i32>({width}, {columns} - column);
                if ({attempt}) continue;
                OPSPEC_KEEP_LOOP for (i32 i = 0; i < count; ++i) pixel(args, buffers, bins, y, x + i);
            }}
        }}

        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            const i64 region = block / {writer.arg(chunks, "chunks")}, chunk = block % {writer.arg(chunks, "chunks")};
            i64* const table = (i64*)({table_row(writer, name, "region")});
            {sink.prepare}
            barrier();
            OPSPEC_THREADS({threads}) {sink.gather}
            barrier();
            {sink.flush}
            barrier();
        }}""")
    regions = (grid_width * (writer.height // tile_height)).minimum(2**31)
    return Launch(regions * chunks.minimum(2**31), threads, (width, 1))


def _block_pixels(writer: KernelWriter) -> Expr:
    """Enough to repay clearing and flushing a block's counters; on a GPU, few enough that one frame fills it."""
    if writer.variant.target is Target.CPU:
        return writer.graph.convert(_BLOCK_PIXELS)
    pixels = (writer.height * writer.width).minimum(2**31) * writer.samples
    fewest = (pixels // _PROCESSORS).clamp(_BLOCK_PIXELS // 16, _BLOCK_PIXELS // 4)
    return (pixels // _BLOCKS_TO_FILL_GPU).maximum(fewest).minimum(_BLOCK_PIXELS * 2)


def _threads(writer: KernelWriter) -> int:
    return _THREADS if writer.variant.target is Target.GPU else 1


def _sink(writer: KernelWriter) -> _Sink:
    (name,), threads = writer.stage.stores, _threads(writer)
    buffer = writer.memory.buffers[name]
    channels = buffer.channels
    bins = int(writer.program.graph.constant(buffer.width) or 0)
    counters = bins * channels
    gather = "gather(args, buffers, {}, region, chunk, thread);"
    each_counter = f"OPSPEC_THREADS({threads}) for (u32 i = thread; i < {counters}; i += {threads})"
    is_sum = writer.stage.kind is Kind.SUM
    atomic = "atomic_add" if is_sum else "atomic_max"

    def scatter(function: str, bin_step: int, channel_step: int) -> Writes:
        def writes(y: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
            return [
                Effect(f"{function}(bins + {c * channel_step} + {{}}, {{}});", ((bin * bin_step).id, amount.id))
                for pixel in pixels
                for c, (amount, bin) in enumerate(zip(pixel[:channels], pixel[channels:], strict=True))
            ]

        return writes

    if counters > _SHARED_COUNTERS:
        return _Sink("i64*", scatter(atomic, channels, 1), "", gather.format("table"), "")
    if counters > channels:
        # With a copy of each counter in every bank, the threads of a warp never wait for each other.
        copies = min(_SHARED_COUNTERS // counters, _BANKS, threads)
        return _Sink(
            pointer="u32*",
            writes=scatter("shared_add", copies, bins * copies),
            prepare=f"""OPSPEC_SHARED u32 counts[{counters * copies}];
            OPSPEC_THREADS({threads}) clear<{counters * copies}, {threads}>(counts, thread);""",
            gather=gather.format(f"counts + opaque(thread % {copies})"),
            flush=f"""{each_counter} {{
                u32 count = 0;
                for (u32 copy = 0; copy < {copies}; ++copy) count += counts[i * {copies} + (copy + i) % {copies}];
                if (count) atomic_add(table + i % {bins} * {channels} + i / {bins}, count);
            }}""",
        )

    combined = "{0} + {1}" if is_sum else "max_of<i64>({0}, {1})"

    def keep(y: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
        totals = [reduce(Expr.__add__ if is_sum else Expr.maximum, [p[c] for p in pixels]) for c in range(channels)]
        return [Effect(f"bins[{c}] = {combined.format(f'bins[{c}]', '{}')};", (t.id,)) for c, t in enumerate(totals)]

    return _Sink(
        pointer="i64*",
        writes=keep,
        prepare=f"OPSPEC_SHARED i64 partial[{threads}][{channels}];",
        gather=f"""{{
                i64 own[{channels}] = {{}};
                {gather.format("own")}
                for (u32 i = 0; i < {channels}; ++i) partial[thread][i] = own[i];
            }}""",
        flush=f"""{each_counter} {{
                i64 result = 0;
                for (u32 t = 0; t < {threads}; ++t) result = {combined.format("result", "partial[t][i]")};
                {atomic}(table + i, result);
            }}""",
    )
