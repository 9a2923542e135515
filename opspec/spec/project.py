"""Finding specs: the user's project, and the catalogue that ships with opspec."""

from dataclasses import dataclass
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
SPEC_SUFFIXES = (".yaml", ".yml")


def name_key(name: str) -> str:
    """Names match in any letter case, or as a file stem."""
    return name.replace("_", "").replace("-", "").lower()


def spec_files(folder: Path) -> list[Path]:
    found = (path for suffix in SPEC_SUFFIXES for path in folder.glob(f"*{suffix}"))
    return sorted(path for path in found if not path.name.startswith("."))


def find_spec(folder: Path, name: str) -> Path | None:
    return next((path for path in spec_files(folder) if name_key(path.stem) == name_key(name)), None)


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
