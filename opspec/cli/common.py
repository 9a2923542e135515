"""What the commands share: finding the project and its specs, and writing results."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from rich.console import Console
from rich.table import Table

from opspec.errors import suggest
from opspec.files import remove_abandoned, resolved, write_atomically
from opspec.spec.project import SPEC_SUFFIXES, Project, catalogue, find_spec, spec_files

USAGE = 2
Root = Annotated[Path | None, typer.Option(help="The project. By default, the nearest folder with a specs/.")]
Name = Annotated[str, typer.Argument(help="An operator, in any letter case, or its spec file.")]
Out = Annotated[Path | None, typer.Option(help="Write to this file instead of the terminal.")]


class Backend(StrEnum):
    """Where a command that does real work may do it."""

    CUDA = "cuda"
    CPU = "cpu"


def refuse(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    raise typer.Exit(USAGE)


def find_project(root: Path | None) -> Project | None:
    if root and not (resolved(root) / "specs").is_dir():
        refuse(f"{root} has no specs/ folder; run `opspec init` there")
    return Project(resolved(root)) if root else Project.nearest(Path.cwd())


def own_project(root: Path | None) -> Project:
    """For commands that write: never the installed catalogue."""
    return find_project(root) or refuse("there is no specs/ folder here or above; run `opspec init` first")


def locate(name: str, root: Path | None, own: bool = False) -> tuple[Project, Path]:
    """Look in the project, and then, unless the spec must be its `own`, in the catalogue."""
    if name.endswith(SPEC_SUFFIXES) and Path(name).is_file():
        path = resolved(Path(name))
        return (find_project(root) if root else Project.nearest(path.parent)) or Project(path.parent), path
    if Path(name).parent.parts and not Path(name).parent.is_dir():
        refuse(f"there is no file {name}")
    projects = [own_project(root)] if own else [each for each in (find_project(root), catalogue()) if each]
    for project in projects:
        if found := find_spec(project.specs, Path(name).stem):
            return project, found
    hint = suggest(
        name, [path.stem for project in projects for path in spec_files(project.specs)], "`opspec list` shows them all"
    )
    refuse(f"there is no operator `{name}`; {hint if hint.endswith('?') else 'see `opspec list`'}")


def select(names: list[str] | None, everything: bool, root: Path | None) -> list[tuple[Project, Path]]:
    if bool(names) == everything:
        refuse("name an operator, or pass --all")
    project = find_project(root) or catalogue()
    chosen = (
        [locate(name, root) for name in names] if names else [(project, path) for path in spec_files(project.specs)]
    )
    return chosen or refuse("specs/ holds no spec; start one with `opspec new NAME`")


def check_out(out: Path | None) -> None:
    """Before the work, so that a bad path does not waste it."""
    if out and resolved(out).is_dir():
        refuse(f"--out {out} is a folder; name a file")


def emit(text: str, out: Path | None) -> None:
    if out and (out.is_file() or not out.exists()):
        remove_abandoned(resolved(out).parent)
        write_atomically(resolved(out), text)
    elif out:  # a pipe or a device, which must not be replaced
        out.write_text(text, encoding="utf-8")
    else:
        sys.stdout.write(text)


def print_table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    with console.capture() as captured:
        console.print(table)
    emit("".join(f"{line.rstrip()}\n" for line in captured.get().splitlines()), None)
