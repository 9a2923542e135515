"""Which files a project's specs give, and keeping them up to date."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from opspec.artifacts import pages
from opspec.artifacts.kernels import KERNEL_NOTICE, kernel_file
from opspec.artifacts.schema import SCHEMA_NAME, schema_file
from opspec.artifacts.stub import stub, stub_entry
from opspec.artifacts.text import json_lines
from opspec.cases.benchmarks import bench_cases
from opspec.cases.configuration import configurations
from opspec.cases.negatives import negatives
from opspec.codegen.kernel import PRELUDE_NAME, prelude
from opspec.errors import SpecError
from opspec.files import remove_abandoned, write_atomically
from opspec.spec.loader import load_spec
from opspec.spec.model import Spec
from opspec.spec.project import Project, spec_files

OPERATOR_FILES = ("kernel.cu", "negatives.json", "bench.json", "README.md")


@dataclass(frozen=True)
class _Listing:
    """How to write a file that lists every operator, and one operator's part of it."""

    whole: Callable[[list[Spec]], str]
    entry: Callable[[Spec], str]


def operator_files(project: Project, spec: Spec) -> dict[Path, str]:
    contents = (
        kernel_file(configurations(spec)[0]),
        json_lines(negatives(spec)),
        json_lines({"operator": spec.name, "cases": [asdict(case) for case in bench_cases(spec)]}),
        pages.operator_page(spec),
    )
    return {project.generated / spec.stem / name: text for name, text in zip(OPERATOR_FILES, contents, strict=True)}


def fixed_files(project: Project) -> dict[Path, str]:
    """Those that do not depend on any spec."""
    return {project.generated / SCHEMA_NAME: schema_file(), project.generated / PRELUDE_NAME: prelude()}


def shared_files(project: Project, specs: list[Spec]) -> dict[Path, str]:
    return fixed_files(project) | {path: listing.whole(specs) for path, listing in _listings(project).items()}


def shared_entries(project: Project, spec: Spec) -> dict[Path, str]:
    """What each list of all operators must hold for this one."""
    return {path: listing.entry(spec) for path, listing in _listings(project).items()}


def read(path: Path) -> str | None:
    """A generated file's text, whatever line ends a checkout gave it."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else None


def outdated(files: dict[Path, str]) -> list[Path]:
    return [path for path, text in files.items() if read(path) != text]


def orphans(project: Project) -> list[Path]:
    """Files that opspec generated for a spec that is gone. Anything else in `generated/` is somebody else's."""
    files = spec_files(project.specs)
    stems = {path.stem for path in files}
    kernels = (path for path in project.generated.glob("*/kernel.cu") if path.parent.name not in stems)
    folders = sorted(path.parent for path in kernels if (read(path) or "").startswith(KERNEL_NOTICE))
    if folders:  # a folder is named after its operator, which a spec's file may not be
        defined = set(_operator_stems(files))
        folders = [folder for folder in folders if folder.name not in defined]
    return [folder / name for folder in folders for name in OPERATOR_FILES if (folder / name).exists()]


def update(files: dict[Path, str], removed: list[Path]) -> None:
    for folder in {path.parent for path in [*files, *removed]}:
        remove_abandoned(folder)
    for path in outdated(files):
        write_atomically(path, files[path])
    for path in removed:
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()


def _operator_stems(files: list[Path]) -> Iterator[str]:
    for path in files:
        with suppress(SpecError):
            yield load_spec(path).stem


def _listings(project: Project) -> dict[Path, _Listing]:
    listings = {
        project.generated / "README.md": _Listing(pages.operator_list, pages.list_entry),
        project.generated / "api.md": _Listing(pages.api_page, pages.api_entry),
        project.generated / "release-notes.md": _Listing(pages.release_notes, pages.release_entry),
    }
    module = project.root / "opspec" / "ops.py"
    if module.is_file():  # only opspec's own checkout has a catalogue module to describe
        listings[module.with_suffix(".pyi")] = _Listing(stub, stub_entry)
    return listings
