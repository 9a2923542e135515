"""`opspec bench`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from opspec.api import gpu
from opspec.bench import baseline
from opspec.bench.runner import run_case
from opspec.bench.timing import copy_speed, device_name
from opspec.cases.benchmarks import bench_cases
from opspec.cli.common import Backend, Out, Root, check_out, emit, print_table, refuse, select
from opspec.errors import SpecError
from opspec.lang.checks import load_checked


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def bench(
    names: Annotated[list[str] | None, typer.Argument(help="Operators, in any letter case, or spec files.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every spec of the project.")] = False,
    backend: Annotated[Backend | None, typer.Option(help="By default, a GPU if there is one.")] = None,
    only: Annotated[str, typer.Option(help="Only the cases whose names hold this text, such as uint8.")] = "",
    compare: Annotated[Path | None, typer.Option(help="A saved run. Exits with 1 on a regression.")] = None,
    format: Annotated[Format, typer.Option(help="--out always saves JSON.")] = Format.TEXT,
    out: Out = None,
    root: Root = None,
) -> None:
    """Time an operator's bench cases beside a plain copy."""
    check_out(out)
    specs = [load_checked(path, project.relative(path)) for project, path in select(names, everything, root)]
    cases = [(spec, case) for spec in specs for case in bench_cases(spec) if only in case.name]
    if not cases:
        refuse("no bench case matches; see generated/NAME/bench.json")
    chosen = backend or (Backend.CUDA if gpu.is_available() else Backend.CPU)
    device = device_name(chosen is Backend.CUDA)
    try:
        saved_device, saved = baseline.read_run(compare) if compare else (device, [])
        if saved_device != device:
            raise ValueError(f"the saved run is from {saved_device}, and this is {device}")
        copy = copy_speed(chosen is Backend.CUDA)
        found = [run_case(spec, case, chosen.value, copy) for spec, case in cases]
        slower = baseline.regressions(saved, found) if compare else []
    except SpecError:
        raise
    except ValueError as error:
        refuse(str(error))
    if out or format is Format.JSON:
        emit(baseline.as_json(device, copy, found), out)
    if format is Format.TEXT:
        print(f"{device}: a copy moves {_speed(copy / 1e9)} GB/s")
        rows = (
            (
                m.operator,
                m.case,
                str(m.batch),
                f"{m.milliseconds:.3f}",
                f"{m.spread:.1%}",
                _speed(m.gigabytes_per_second),
                f"{m.share_of_copy:.1%}" if m.share_of_copy < 0.1 else f"{m.share_of_copy:.0%}",
            )
            for m in found
        )
        print_table(("Operator", "Case", "Batch", "ms", "Spread", "GB/s", "Of copy"), rows)
    for line in slower:
        print(f"regression: {line}", file=sys.stderr)
    raise typer.Exit(int(bool(slower)))


def _speed(gigabytes_per_second: float) -> str:
    """A CPU's figure may well be below 1."""
    return f"{gigabytes_per_second:.2f}" if gigabytes_per_second < 10 else f"{gigabytes_per_second:,.0f}"
