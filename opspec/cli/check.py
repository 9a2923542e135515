"""`opspec check`."""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from opspec.cli.common import Out, Root, check_out, emit, refuse, select
from opspec.errors import CompilerBug, SpecError
from opspec.gate import reports
from opspec.gate.findings import CannotRun, Domain, Phase
from opspec.gate.judge import judge_all
from opspec.gate.subject import Request, Subject


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "md"
    JSON = "json"
    JUNIT = "junit"


class Backend(StrEnum):
    CUDA = "cuda"
    CPU = "cpu"
    EMULATED = "emulated"
    NUMPY = "numpy"


def check(
    names: Annotated[list[str] | None, typer.Argument(help="Operators, in any letter case, or spec files.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every spec of the project.")] = False,
    phase: Annotated[Phase, typer.Option(help="How far along the operator should be.")] = Phase.DONE,
    run: Annotated[bool, typer.Option("--run", help="Run the oracle and the kernels.")] = False,
    bare: Annotated[bool, typer.Option("--bare", help="Accept an undecided spec in a scaffold.")] = False,
    domain: Annotated[list[Domain] | None, typer.Option(help="Only this domain's checks. May be repeated.")] = None,
    backend: Annotated[Backend | None, typer.Option(help="`cuda` demands a GPU. By default, all that can run.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random cases.")] = 0,
    case: Annotated[str | None, typer.Option(help="Replay one case, as a failure names it.")] = None,
    require_approval: Annotated[bool, typer.Option("--require-approval", help="No approval is a gap.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="What needs a person is a gap, unless waived.")] = False,
    few_kernels: Annotated[bool, typer.Option("--few-kernels", help="Build a sample of the kernels.")] = False,
    format: Format = Format.TEXT,
    out: Out = None,
    root: Root = None,
) -> None:
    """Decide whether an operator is done. Exits with 1 if there is a gap."""
    if (case or backend) and not run:
        refuse(f"--{'case' if case else 'backend'} says what to run, so it needs --run")
    check_out(out)
    domains, named = tuple(domain or ()), backend and backend.value
    request = Request(phase, run, bare, domains, named, seed, require_approval, case, strict, few_kernels)
    chosen = select(names, everything, root)
    if case and not any(_may_have_case(Subject(project, path, request)) for project, path in chosen):
        refuse(f"there is no case `{case}` at seed {seed}; copy the `replay:` line of a failure")
    if run and sys.stderr.isatty():
        print("Building and running the cases. The report follows when all have run.", file=sys.stderr)
    found = judge_all(chosen, request)
    if format is Format.JSON:
        emit(reports.as_json(found, as_list=everything or len(found) > 1), out)
    else:
        render = {Format.TEXT: reports.as_text, Format.MARKDOWN: reports.as_markdown, Format.JUNIT: reports.as_junit}
        emit(render[format](found), out)
    if out:
        emit("".join(f"{report.operator}: {report.verdict}\n" for report in found), None)
    raise typer.Exit(int(any(report.has_gap for report in found)))


def _may_have_case(subject: Subject) -> bool:
    try:
        return any(subject.selected(samples.all) for samples in subject.samples.values())
    except (CannotRun, CompilerBug, SpecError):
        return True  # the report says what is wrong with the spec
