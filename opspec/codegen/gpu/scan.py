"""Lowers `Scan`. Its phases are explicit, so the host can run each as a loop."""

from opspec.codegen.emit.c_types import C_TYPES
from opspec.codegen.emit.tables import add_term, table_row
from opspec.codegen.emit.writer import PARAMETERS, KernelWriter, Launch
from opspec.codegen.gpu.driver import THREADS_OF_A_SEQUENCE

_GROUP = 16  # threads
_MOST_SHARED_TERMS = 2048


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
