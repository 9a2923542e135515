"""Writing an export into a folder, without touching what an earlier export did not put there."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from opspec.files import remove_abandoned, scratch_folder

MANIFEST = ".opspec-export"


def check_folder(folder: Path, paths: list[str]) -> None:
    """Raise if writing these files would replace one that is not an earlier export's."""
    ours = _exported(folder)
    for name in paths:
        path = folder / name
        if path.is_dir() or ((path.exists() or path.is_symlink()) and name not in ours):
            raise FileExistsError(f"{path} is not from an export, and would be replaced; choose another folder")
        if blocker := next((each for each in path.parents if each.exists() and not each.is_dir()), None):
            raise NotADirectoryError(f"{blocker} is a file, where a folder is needed")


def write_export(folder: Path, contents: Mapping[str, str | bytes]) -> None:
    """All files are written aside first, so a full disk leaves the earlier export whole. Unchanged ones stay put."""
    check_folder(folder, list(contents))
    earlier = _exported(folder)
    folder.mkdir(parents=True, exist_ok=True)
    remove_abandoned(folder)
    with scratch_folder(folder) as scratch:
        staged: list[tuple[Path, Path]] = []
        # The manifest grows before the files arrive and shrinks after they go, so a rerun can mend any interruption.
        steps = [(MANIFEST, _listed({*earlier, *contents})), *contents.items(), (MANIFEST, _listed({*contents}))]
        for number, (name, content) in enumerate(steps):
            data, target = content.encode() if isinstance(content, str) else content, folder / name
            if name == MANIFEST or not target.is_file() or target.read_bytes() != data:
                staged.append((scratch / str(number), target))
                staged[-1][0].write_bytes(data)
        *arrivals, (final_manifest, _) = staged
        for source, target in arrivals:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
        for name in earlier - contents.keys():
            (folder / name).unlink(missing_ok=True)
        final_manifest.replace(folder / MANIFEST)


def _listed(names: set[str]) -> str:
    return "".join(f"{name}\n" for name in sorted(names))


def _exported(folder: Path) -> set[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        names = (folder / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
        return {name for name in names if name and not Path(name).is_absolute() and ".." not in Path(name).parts}
    return set()
