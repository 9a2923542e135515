"""Time operators of every kind on the inputs that benchmarks tend to leave out, beside CV-CUDA.

A cell is opspec's share of copy, and in brackets its speed-up over CV-CUDA. Needs what `scoreboard.py` needs.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import cupy
import cvcuda
import numpy as np
import report
from chart import times
from jobs import oracle
from jobs.batches import Work
from jobs.cells import CELLS, HEIGHT, ROWS, Cell, Row

from opspec import Operator, ops
from opspec.api import gpu
from opspec.bench.timing import copy_speed, measure
from opspec.cases.compare import mismatch
from opspec.environment import usable_cores
from opspec.layouts import arrange, interleave
from opspec.toolchain import nvrtc

FRAMES = 64
LIST_STEP = 48  # a list has four sizes, each this much smaller than the last
VIEW_MARGIN = 16  # keeps a view's pitch aligned, so that only its offset is odd
CALLS_PER_ROUND = 3


@cache
def inputs(cell: Cell) -> Any:
    rng = cupy.random.default_rng(0)
    shape = FRAMES, HEIGHT, cell.width + VIEW_MARGIN * bool(cell.left), cell.channels
    if cell.dtype == "float32":
        frames = rng.random(shape, cupy.float32)
    else:
        frames = rng.integers(0, cell.full_scale + 1, shape, cell.dtype)
    if cell.is_list:
        cuts = (LIST_STEP * (index % 4) for index in range(FRAMES))
        return [frame[cut:, cut:].copy() for frame, cut in zip(frames, cuts, strict=True)]
    if cell.left:
        return frames[:, :, cell.left : cell.left + cell.width]
    return cupy.ascontiguousarray(arrange(frames, cell.layout))


@dataclass
class Case:
    row: Row
    cell: Cell
    figures: dict[str, Any] = field(default_factory=dict)
    wanted: np.ndarray | None = None

    def __str__(self) -> str:
        return f"{self.row.title}, {self.cell.title}"

    @property
    def operator(self) -> Operator:
        return getattr(ops, self.row.operator)

    @property
    def arguments(self) -> dict[str, Any]:
        return self.row.arguments(self.cell) | {"layout": self.cell.layout}

    @property
    def is_supported(self) -> bool:
        support = self.operator.specs[0].definition.support
        return self.cell.dtype in support.dtypes and self.cell.channels in support.channels

    def calls(self, batch: Any) -> list[Any]:
        """What each call is given. Single frames are taken in turn, so that none is still in the cache."""
        return [batch[index : index + 1] for index in range(FRAMES)] if self.cell.frame_by_frame else [batch]

    def first_sample(self, batch: Any) -> np.ndarray:
        return np.ascontiguousarray(interleave(batch[0].get(), self.cell.layout.removeprefix("N")))


def build_kernels(cases: list[Case]) -> None:
    """NVRTC works on the other cores while this thread writes the next kernel."""
    architecture, builds = gpu.architecture(cupy.cuda.runtime.getDevice()), {}
    with ThreadPoolExecutor(usable_cores()) as pool:
        for case in cases:
            for kernel in case.operator.kernels(None, case.calls(inputs(case.cell))[0], **case.arguments):
                if kernel.source not in builds:
                    builds[kernel.source] = pool.submit(nvrtc.build, kernel, architecture)
    for build in builds.values():
        build.result()


def in_turn(calls: list[Work]) -> Work:
    return lambda: [call() for call in calls]


def is_right(case: Case, got: np.ndarray) -> bool:
    sample, arguments = case.first_sample(inputs(case.cell)), case.row.arguments(case.cell)
    case.wanted = oracle.expected(case.row.operator, [sample], arguments)
    if mismatch(got, case.wanted) is None:
        return True
    # An oracle's last bits may vary with its release, or be within the spec's tolerance. The back ends' may not.
    return mismatch(got, case.operator(sample, **arguments, backend="cpu")) is None


def time_opspec(case: Case, copy: float) -> None:
    source = inputs(case.cell)
    pairs = [(case.operator(src, **case.arguments), src) for src in case.calls(source)]
    if not is_right(case, case.first_sample(pairs[0][0])):
        case.figures["wrong"] = True
        return
    work = in_turn([partial(case.operator.into, dst, src, **case.arguments) for dst, src in pairs])
    timing = measure(work, on_gpu=True, calls=CALLS_PER_ROUND)
    moved = sum(image.nbytes for pair in pairs for batch in pair for image in batch)
    case.figures["milliseconds"] = timing.seconds * 1000 / len(pairs)
    case.figures["spread"] = timing.spread
    case.figures["share_of_copy"] = moved / timing.seconds / copy


def time_cvcuda(case: Case) -> None:
    def wrapped(batch: Any) -> Any:
        return cvcuda.as_images(list(batch)) if case.cell.is_list else cvcuda.as_tensor(batch, case.cell.layout)

    try:
        pairs = [(case.operator(src, **case.arguments), src) for src in case.calls(inputs(case.cell))]
        first_output = pairs[0][0]
        first_output[0].fill(0)  # so that CV-CUDA gets no credit for opspec's result
        work = in_turn([case.row.peer(case.cell, wrapped(dst), wrapped(src)) for dst, src in pairs])
        timing = measure(work, on_gpu=True, calls=CALLS_PER_ROUND)
        off_oracle = oracle.share_off(case.first_sample(first_output), case.wanted)
        case.figures["cvcuda"] = {"milliseconds": timing.seconds * 1000 / len(pairs), "off_oracle": off_oracle}
        cvcuda.clear_cache()  # which would keep every cell's output alive
    except Exception as error:  # it refuses some cells, with errors of several types
        case.figures["cvcuda"] = {"not_run": report.not_run(f"CV-CUDA on {case}", error)}


def shown(figures: dict[str, Any]) -> str:
    if "share_of_copy" not in figures:
        return "wrong" if figures else ""
    share, peer = f"{figures['share_of_copy']:.0%}", figures.get("cvcuda", {}).get("milliseconds")
    return f"{share} ({times(peer / figures['milliseconds'])})" if peer else share


def slug(cell: Cell) -> str:
    return cell.title.lower().replace(" ", "-")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", help="time only these, such as flip")
    parser.add_argument("--cells", nargs="+", choices=list(map(slug, CELLS)), help="by default, all of them")
    parser.add_argument("--no-peer", action="store_true", help="leave CV-CUDA out")
    parser.add_argument("--out", type=Path, help="save the run as JSON")
    chosen = parser.parse_args()
    if unknown := set(chosen.operators) - {row.operator for row in ROWS}:
        parser.error(f"no row is named {min(unknown)}")
    cells = [cell for cell in CELLS if not chosen.cells or slug(cell) in chosen.cells]
    rows = [row for row in ROWS if not chosen.operators or row.operator in chosen.operators]
    grid = {row.title: [Case(row, cell) for cell in cells] for row in rows}
    cases = [case for line in grid.values() for case in line if case.is_supported]

    build_kernels(cases)
    hardware, copy = report.hardware(), copy_speed(on_gpu=True)
    for case in cases:
        time_opspec(case, copy)
    # A misaligned access would end all work on the GPU, so the peer goes last, and its odd cells last of all.
    for case in sorted(cases, key=lambda case: (case.cell.left, case.cell.width % 2)):
        if not chosen.no_peer and "wrong" not in case.figures:
            time_cvcuda(case)

    print(f"{hardware['gpu']}, copy at {copy / 1e12:.2f} TB/s, CV-CUDA {cvcuda.__version__}\n")
    lines = ([title, *(shown(case.figures) for case in line)] for title, line in grid.items())
    print(report.markdown(["Operator", *(cell.title for cell in cells)], lines))
    saved = [{"operator": case.row.title, "cell": case.cell.title, **case.figures} for case in cases]
    report.save(chosen.out, {"hardware": hardware, "copy_gigabytes_per_second": copy / 1e9, "cells": saved})
    if wrong := [str(case) for case in cases if "wrong" in case.figures]:
        sys.exit(f"wrong results, which were not timed: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
