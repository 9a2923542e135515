"""Finding specs: the user's project, and the catalogue that ships with opspec."""

import os
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
SPEC_SUFFIXES = (".yaml", ".yml")
_FINE_TICK_SECONDS, _COARSE_TICK_SECONDS = 0.05, 2  # the most that a file system's clock lags by


def name_key(name: str) -> str:
    """Names match in any letter case, or as a file stem."""
    return name.replace("_", "").replace("-", "").lower()


def spec_files(folder: Path) -> list[Path]:
    return [folder / name for name in _file_names(folder)]


def _file_names(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (a Path for each entry is many times slower)
    except OSError:
        return []
    return sorted(name for name in names if name.endswith(SPEC_SUFFIXES) and not name.startswith("."))


def find_spec(folder: Path, name: str) -> Path | None:
    """Each link of each spec comes here, so a folder is not listed again until it changes."""
    try:
        status = folder.stat()
    except OSError:
        return None
    version = status.st_ino, status.st_ctime_ns, status.st_mtime_ns
    files = _remembered_files(folder, version) if _has_settled(status) else _files_by_key(folder)
    file = files.get(name_key(name))
    return folder / file if file else None


def _has_settled(status: os.stat_result) -> bool:
    """Until the file system's clock has ticked, a further change would leave the folder's times as they are."""
    counts_whole_seconds = status.st_ctime_ns % 10**9 == 0
    return time.time() - status.st_ctime > (_COARSE_TICK_SECONDS if counts_whole_seconds else _FINE_TICK_SECONDS)


def _files_by_key(folder: Path) -> dict[str, str]:
    """Of two files with one key, the first is found."""
    return {name_key(name.rpartition(".")[0]): name for name in reversed(_file_names(folder))}


@lru_cache(maxsize=16)
def _remembered_files(folder: Path, version: tuple[int, ...]) -> dict[str, str]:
    return _files_by_key(folder)


@dataclass(frozen=True)
class Project:
    """A folder with a `specs/` in it."""

    root: Path

    @classmethod
    def nearest(cls, start: Path) -> "Project | None":
        start = start.resolve()
        return next((cls(folder) for folder in (start, *start.parents) if (folder / "specs").is_dir()), None)

    @property
    def specs(self) -> Path:
        return self.root / "specs"

    @property
    def generated(self) -> Path:
        return self.root / "generated"

    def relative(self, path: Path) -> str:
        """Name a path without revealing where the project lies."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name


def catalogue() -> Project:
    """The shipped operators: inside the package in a wheel, beside it in a checkout."""
    bundled = _PACKAGE / "_bundled"
    return Project(bundled if bundled.is_dir() else _PACKAGE.parent)
