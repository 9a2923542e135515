"""Lowers `Scan`. Its phases are explicit, so the host can run each as a loop."""

from opspec.codegen.body import Effect
from opspec.codegen.emit.c_types import C_TYPES
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.driver import THREADS_OF_A_SEQUENCE
from opspec.codegen.gpu.reduction import table_row
from opspec.ir.expr import Expr

_GROUP = 16  # threads
_MOST_SHARED_TERMS = 2048


def add_term(writer: KernelWriter) -> None:
    def keep(y: Expr, x: Expr, pixels: list[list[Expr]]) -> list[Effect]:
        return [Effect(f"term[{channel}] = {{}};", (value.id,)) for channel, value in enumerate(pixels[0])]

    writer.add_body("find_term", "i64* term, i32 y, i32 x", writer.pixel_body(keep), "One entry's term.")


def write_scan(writer: KernelWriter) -> Launch:
    """A block takes a row in stretches, a term to a thread. Each adds the groups before its own, then single terms."""
    (name,) = writer.stage.stores
    buffer = writer.memory.buffers[name]
    channels, element = buffer.channels, C_TYPES[buffer.dtype]
    threads = stretch = THREADS_OF_A_SEQUENCE  # it may be a part of one
    while stretch > 1 and stretch * channels > _MOST_SHARED_TERMS:
        stretch //= 2
    group = min(_GROUP, stretch)
    add_term(writer)
    width, each_channel = writer.arg(writer.width, "width"), f"for (u32 i = 0; i < {channels}; ++i)"
    writer.add_text(f"""
        OPSPEC_FN void run_block({PARAMETERS}, i64 block) {{
            OPSPEC_SHARED i64 terms[{stretch}][{channels}], groups[{stretch // group}][{channels}];
            OPSPEC_SHARED i64 carried[{channels}], so_far[{channels}];
            {element}* const row = ({element}*)({table_row(writer, name, "block")});
            OPSPEC_THREADS({threads}) if (thread == 0) {each_channel} so_far[i] = 0;
            for (i64 first = 0; first < {width}; first += {stretch}) {{
                OPSPEC_THREADS({threads}) if (thread < {stretch}) {{
                    {each_channel} terms[thread][i] = 0;
                    if (first + thread < {width}) find_term(args, buffers, terms[thread], block, first + thread);
                }}
                barrier();
                OPSPEC_THREADS({threads}) if (thread < {stretch // group}) {each_channel} {{
                    i64 sum = 0;
                    for (u32 other = 0; other < {group}; ++other) sum += terms[thread * {group} + other][i];
                    groups[thread][i] = sum;
                    if (thread == 0) carried[i] = so_far[i];
                }}
                barrier();
                OPSPEC_THREADS({threads}) if (thread < {stretch} && first + thread < {width}) {each_channel} {{
                    i64 sum = carried[i];
                    for (u32 other = 0; other < thread / {group}; ++other) sum += groups[other][i];
                    for (u32 other = thread - thread % {group}; other <= thread; ++other) sum += terms[other][i];
                    row[(first + thread) * {channels} + i] = sum;
                    if (thread == {stretch - 1}) so_far[i] = sum;
                }}
                barrier();
            }}
        }}""")
    return Launch(writer.height, threads)
