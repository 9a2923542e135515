"""The passes, in their order."""

from collections.abc import Callable, Mapping
from functools import partial

from opspec.ir.passes.bands import keep_rows_in_bands
from opspec.ir.passes.blocks import store_blocks
from opspec.ir.passes.borders import recognise_borders
from opspec.ir.passes.costs import Costs
from opspec.ir.passes.device_params import read_params_on_device
from opspec.ir.passes.fusion import fuse_stages
from opspec.ir.passes.hoisting import hoist_loops
from opspec.ir.passes.indices import normalise_indices
from opspec.ir.passes.integrals import split_integrals
from opspec.ir.passes.long_runs import split_long_runs
from opspec.ir.passes.lookup_tables import tabulate_costly_functions
from opspec.ir.passes.row_passes import store_row_passes
from opspec.ir.passes.shared_launches import share_launches
from opspec.ir.passes.tall_sums import roll_tall_sums
from opspec.ir.passes.wide_shapes import cover_wide_shapes
from opspec.ir.passes.window_rows import regroup_by_rows
from opspec.ir.program import Program
from opspec.ir.verify import verify


def run_passes(program: Program, intermediates: list[str], on_device: Mapping[str, str], costs: Costs) -> None:
    """`intermediates` are the images between steps, and `on_device` has the dtype of each param that kernels read."""
    in_memory = frozenset(on_device)
    for_tiles: list[Callable[[Program], None]] = [
        normalise_indices,
        recognise_borders,
        partial(store_blocks, on_device=in_memory),
        partial(cover_wide_shapes, on_device=in_memory),
        regroup_by_rows,
        roll_tall_sums,
        partial(store_row_passes, on_device=in_memory, costs=costs),
        partial(split_long_runs, on_device=in_memory, costs=costs),
        partial(tabulate_costly_functions, on_device=in_memory),
    ]
    has_open_buffers = any(buffer.is_open for buffer in program.buffers.values())  # which are never tiled
    passes: list[Callable[[Program], None]] = [
        *([] if costs.sums_in_one_pass else [split_integrals]),
        *([] if has_open_buffers else for_tiles),
        partial(fuse_stages, intermediates=intermediates, forced=in_memory, costs=costs),
        hoist_loops,
        partial(read_params_on_device, dtypes=dict(on_device)),
        partial(keep_rows_in_bands, costs=costs),
        share_launches,
    ]
    for each in passes:
        before = list(program.stages)
        each(program)
        if program.stages != before:
            verify(program)
