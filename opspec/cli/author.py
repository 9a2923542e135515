"""`opspec init`, `new`, `approve` and `generate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from opspec.authoring.regenerate import plan_changes
from opspec.authoring.starters import Refused, initialise, start_operator
from opspec.cli.common import Name, Root, locate, own_project, refuse
from opspec.errors import SpecError
from opspec.files import resolved
from opspec.gate import approving
from opspec.spec.project import Project


def init(root: Annotated[Path, typer.Option(help="The repository to set up.")] = Path()) -> None:
    """Set a repository up. Adds specs/, the skills for coding agents, and the schema for editors."""
    if root.exists() and not root.is_dir():
        refuse(f"{root} is not a folder")
    project = Project(resolved(root))
    made = initialise(project)
    _list("made", project, made)
    print("Next: opspec new NAME" if made else "Everything is in place already.")


def new(
    name: Annotated[str, typer.Argument(help="The operator's name, such as box_blur or BoxBlur.")],
    bare: Annotated[bool, typer.Option("--bare", help="Leave the oracle undecided.")] = False,
    root: Root = None,
) -> None:
    """Start an operator. Writes a spec and generated files for one that changes nothing yet."""
    project = own_project(root)
    try:
        spec = start_operator(project, name, bare)
    except Refused as error:
        refuse(str(error))
    changes = plan_changes(project, only=spec)
    _list("wrote", project, [spec, *changes.paths])
    changes.apply()
    print(f"Next: opspec check {spec.stem} --phase scaffold{' --bare' * bare}")


def approve(
    name: Name,
    waive: Annotated[list[str] | None, typer.Option(help="A MANUAL check that `--strict` is to accept.")] = None,
    reason: Annotated[list[str] | None, typer.Option(help="Why: one for each `--waive`.")] = None,
    root: Root = None,
) -> None:
    """Record an operator's contract. The gate then notices if it later promises less. For a maintainer to run."""
    checks, reasons = waive or [], [" ".join(each.split()) for each in reason or []]
    for check in checks:
        if check not in approving.WAIVABLE:
            refuse(f"`{check}` cannot be waived; only {', '.join(approving.WAIVABLE)} can")
    if len(checks) != len(reasons) or not all(reasons) or not all(map(str.isprintable, reasons)):
        refuse("each --waive needs a --reason of its own, in words")
    project, path = locate(name, root, own=True)
    try:
        written, dropped = approving.approve(project, path, dict(zip(checks, reasons, strict=True)))
    except approving.CannotApprove as error:
        refuse(str(error))
    _list("wrote", project, [written])
    for check in dropped:
        print(f"The contract has changed, so the waiver of {check} is gone.")
    if (checks or dropped) and project.generated.is_dir():  # the operator's page shows its waivers
        changes = plan_changes(project, only=path)
        _list("updated", project, changes.paths)
        changes.apply()


def generate(
    name: Annotated[str | None, typer.Argument(help="One operator. By default, all of them.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit with 1 if a file is out of date.")
    ] = False,
    root: Root = None,
) -> None:
    """Bring generated/ up to date with the specs."""
    project, only = locate(name, root, own=True) if name else (own_project(root), None)
    if only and only.parent != project.specs:
        refuse(f"{only.name} is not in the project's specs/ folder")
    changes = plan_changes(project, only)
    if changes.mistakes:
        print(SpecError(changes.mistakes), file=sys.stderr)
        if not only and not check:
            print("Nothing was written. `opspec generate NAME` updates one operator alone.", file=sys.stderr)
        raise typer.Exit(1)
    paths = changes.paths
    if not check:
        changes.apply()
    _list("out of date:" if check else "updated", project, [path for path in paths if path not in changes.removed])
    _list("has no spec:" if check else "removed", project, changes.removed)
    if check and paths:
        print("Run `opspec generate`.")
        raise typer.Exit(1)
    print("generated/ is up to date.")


def _list(verb: str, project: Project, paths: list[Path]) -> None:
    for path in paths:
        print(verb, project.relative(path))
