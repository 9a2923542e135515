"""`opspec export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from opspec.cases.configuration import configurations
from opspec.cli.common import Name, Root, locate, refuse
from opspec.export.folder import check_folder, write_export
from opspec.export.narrowing import narrowed
from opspec.export.project import library_files
from opspec.lang.checks import load_checked

_MANY_CELLS = 24
_ONLY = "Keep only these, such as uint8x3,NHWC,ksize=5: dtypes, pixels, layouts and option values. May be repeated."


def export(
    name: Name,
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder. An earlier export there is replaced.")],
    only: Annotated[list[str] | None, typer.Option(help=_ONLY)] = None,
    root: Root = None,
) -> None:
    """Write an operator as a C and C++ library. It comes with its CMake file, test and benchmark."""
    project, path = locate(name, root)
    terms = [term for listed in only or [] for term in listed.split(",") if term.strip()]
    spec = narrowed(load_checked(path, project.relative(path)), terms)
    every = configurations(spec)
    if all(each.is_refused for each in every):
        refuse(f"`requires` rules out every call to {spec.name} with these cells and options")
    if len(every) > _MANY_CELLS:
        print(f"{spec.name} has {len(every)} cells, each with several kernels; --only narrows them", file=sys.stderr)
    try:
        check_folder(out, ["CMakeLists.txt", "README.md"])  # before the work
        write_export(out, library_files(spec))
    except (FileExistsError, NotADirectoryError) as error:
        refuse(str(error))
    print(f"Wrote {spec.name} to {out}. Its README.md says how to build it.")
