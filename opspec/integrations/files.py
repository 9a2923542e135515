"""Which files `opspec run` reads, and where each result goes."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from opspec.integrations.conversion import Conversion, Task
from opspec.integrations.image_files import SUFFIXES, readable_suffixes

__all__ = ["Conversion", "Task", "plan_tasks", "skipped_files"]


def plan_tasks(
    sources: list[Path], out: Path, suffix: str | None, also_read: list[Path], outputs: Sequence[str] = ()
) -> list[Task]:
    """`out` is a file if it has an image's suffix, and otherwise a folder. Raises a ValueError on a clash."""
    is_file = out.suffix.lower() in SUFFIXES and not out.is_dir()
    if not is_file and (out.is_file() or out.suffix.lower() in (*readable_suffixes(), ".exr")):
        raise ValueError(f"{out} must be a folder, or a file ending in {', '.join(SUFFIXES)}")
    if is_file and suffix not in (None, out.suffix.lower()):
        raise ValueError(f"{out} does not end in {suffix}; leave --type out")
    found = list(dict.fromkeys(pair for source in sources for pair in _expand(source)))
    if not found:
        raise ValueError(f"there is no picture or .npy file in {', '.join(map(str, sources))}")
    if is_file and len(found) > 1:
        raise ValueError(f"{len(found)} images cannot go to the one file {out}; name a folder")
    tasks = [Task(source, out if is_file else out / _renamed(name, suffix)) for source, name in found]
    inputs = {_identity(path) for path in (*also_read, *(task.source for task in tasks))}
    targets: dict[object, Path] = {}
    for task, target in ((task, task.target_of(name)) for task in tasks for name in outputs or [""]):
        identity = _identity(target)
        if identity in inputs:
            raise ValueError(f"{target} is also an input, and is never overwritten; write elsewhere")
        if targets.setdefault(identity, task.source) != task.source:
            raise ValueError(f"{targets[identity]} and {task.source} would both be written to {target}")
    return tasks


def _expand(source: Path) -> Iterator[tuple[Path, Path]]:
    """Each image, with its name under the output folder."""
    if not os.path.isdir(source):  # noqa: PTH112 (Path's form raises on a name that is too long)
        yield source, Path(source.name)
        return
    readable = readable_suffixes()
    for path in _files_in(source):
        if path.suffix.lower() in readable and not path.name.startswith("."):
            yield path, path.relative_to(source)


def _files_in(folder: Path) -> list[Path]:
    return sorted(Path(parent, name) for parent, _, names in os.walk(folder) for name in names)


def skipped_files(sources: list[Path], tasks: list[Task]) -> list[Path]:
    """What the folders hold besides: hidden files, and those that are no picture by their suffix."""
    found = {path for source in sources for path in _files_in(source)}
    return sorted(found - {task.source for task in tasks})


def _renamed(name: Path, suffix: str | None) -> Path:
    return name.with_suffix(suffix or (name.suffix if name.suffix.lower() in SUFFIXES else ".png"))


def _identity(path: Path) -> object:
    """The same for every name of one file, links included."""
    try:
        return path.stat().st_dev, path.stat().st_ino
    except OSError:
        return os.path.realpath(path)
