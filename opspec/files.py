"""Writing files so that a reader never sees half of one."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from opspec.environment import usable_cores as usable_cores

_PARTIAL = f".{'[0-9a-f]' * 16}.partial"


def resolved(path: Path) -> Path:
    """Unlike `Path.resolve`, it reports a loop of links as an OSError in every Python."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes `path`'s place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = _partial_in(path.parent)
    with _locked(path.parent, fcntl.LOCK_SH):
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    with _locked(parent, fcntl.LOCK_SH):
        folder = _partial_in(parent)
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def _partial_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(8)}.partial"


def remove_abandoned(folder: Path) -> None:
    """Remove what killed writers left in a folder. While any writer is alive there, that is put off."""
    with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_idle, suppress(OSError):
        for path in folder.glob(_PARTIAL) if is_idle else ():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


@contextmanager
def _locked(folder: Path, kind: int) -> Iterator[bool]:
    """Yield whether the lock was had: some file systems have none. A process's death releases its own."""
    with ExitStack() as stack:
        is_held = False
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, kind)
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child may have the descriptor too
            is_held = True
        yield is_held


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
