"""`opspec list`, `show` and `doctor`."""

from textwrap import fill
from typing import Annotated

import typer

from opspec.api.values import choose_option
from opspec.artifacts import pages
from opspec.artifacts.advice import remarks
from opspec.artifacts.kernels import kernels_of, plan_of
from opspec.artifacts.text import counted
from opspec.authoring.doctor import diagnose
from opspec.cases.configuration import Configuration
from opspec.cli.common import Name, Root, emit, find_project, locate, print_table, refuse
from opspec.codegen.kernel import Addressing, Target
from opspec.errors import SpecError, suggest
from opspec.ir.listing import listing
from opspec.lang.checks import load_checked
from opspec.spec.fields import canonical_dtype
from opspec.spec.matrix import Cell, cells, default_options, refusal
from opspec.spec.project import catalogue, spec_files
from opspec.spec.yaml_reader import resolve


def list_operators(
    shipped: Annotated[bool, typer.Option("--catalogue", help="The operators that come with opspec.")] = False,
    root: Root = None,
) -> None:
    """List the project's operators. Outside a project, list the catalogue's."""
    project = catalogue() if shipped else find_project(root) or catalogue()
    rows = []
    for path in spec_files(project.specs):
        try:
            spec = load_checked(path)
            rows.append((spec.name, spec.definition.summary))
        except SpecError:
            rows.append((path.stem, f"has mistakes: see `opspec check {path.stem} --phase spec`"))
    print_table(("Operator", "Summary"), rows)
    if not rows:
        print("specs/ is empty. Start one with `opspec new NAME`, or see `opspec list --catalogue`.")


def show(
    name: Name,
    dtype: Annotated[str | None, typer.Option(help="By default, the first cell's.")] = None,
    channels: int | None = None,
    layout: str | None = None,
    settings: Annotated[list[str] | None, typer.Option("--set", help="An option, as key=value.")] = None,
    ir: Annotated[bool, typer.Option("--ir", help="Print the IR, with ranges.")] = False,
    source: Annotated[bool, typer.Option("--source", help="Print the kernels' source.")] = False,
    schedule: Addressing = Addressing.ALIGNED,
    target: Target = Target.GPU,
    root: Root = None,
) -> None:
    """Print a cell's plan and what slows it, its IR or its source."""
    project, path = locate(name, root)
    spec = load_checked(path, project.relative(path))
    wanted = (dtype and str(canonical_dtype(dtype)), channels, layout and layout.upper())
    declared = cells(spec.definition.support)
    fitting = (
        cell
        for cell in declared
        if all(a in (None, b) for a, b in zip(wanted, (cell.dtype, cell.channels, cell.layout), strict=True))
    )
    cell = next(
        fitting,
        Cell(
            wanted[0] or declared[0].dtype,
            declared[0].channels if channels is None else channels,
            wanted[2] or declared[0].layout,
        ),
    )
    if refused := refusal(spec.definition.support, cell):
        refuse(refused[1])
    options = default_options(spec.definition)
    for key, _, value in (setting.partition("=") for setting in settings or ()):
        if key not in options:
            refuse(f"{spec.name} has no option `{key}`; {suggest(key, options)}")
        options[key] = choose_option(key, spec.definition.options[key], resolve(value))
    configuration = Configuration(spec, options, cell.dtype, cell.channels)
    kernels, plan = kernels_of(configuration, cell.layout, target, schedule), plan_of(configuration, target)
    if source or ir:
        parts = [listing(plan.program) + "\n"] if ir else []
        if source:
            parts += [kernel.source for kernel in kernels]
        emit("\n".join(parts), None)
        return
    lines = [
        pages.signature(spec),
        f"{configuration} {cell.layout}: {pages.kind(configuration)}, {counted(len(kernels), 'kernel')}",
    ]
    lines += dict.fromkeys(f"  check: {each.message}" for each in plan.program.checks)
    for number, (planned, kernel) in enumerate(zip(plan.stages, kernels, strict=True)):
        lines.append(f"  kernel {number + 1}: {plan.describe(number)}; {kernel.schedule}")
        lines += [f"    {remark}" for stage in planned.parts for remark in remarks(plan.program, stage)]
    emit("\n".join(lines) + "\n", None)


def doctor() -> None:
    """Say what this machine can run, and how to get the rest."""
    found = diagnose()
    rows = [
        (each.part, "ok", each.needed_for, each.detail) if each.works else (each.part, "missing", each.needed_for)
        for each in found
    ]
    print_table(("Part", "State", "Needed for", "Detail"), rows)
    # Advice is too long for a column.
    advice = [fill(f"{each.part}: {each.detail}", 80, subsequent_indent="  ") for each in found if not each.works]
    if advice:
        emit("\n".join(["", *advice, ""]), None)
