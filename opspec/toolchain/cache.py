"""The on-disk kernel cache: private to the user, bounded, and safe under races and kills.

An entry is named by the digest of all that went into it. It starts with its contents, so that a library loads from it,
and ends with a seal for each of its names, then their number. So neither damage nor another entry's file is believed.
"""

import atexit
import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from opspec.environment import integer_setting
from opspec.files import remove_abandoned, replacing, write_atomically

_DEFAULT_LIMIT_MB = 1024
_WRITES_BETWEEN_PRUNES = 256
_SEAL_BYTES, _COUNT_BYTES = 32, 4
_writes = count()


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def folder() -> Path:
    chosen = os.environ.get("OPSPEC_CACHE_DIR")
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (Path's form can raise)
    wanted = Path(chosen or Path(home, "opspec"), "kernels").absolute()
    return wanted if _is_private(wanted) else _temporary_folder()


def read(name: str) -> bytes | None:
    """An entry's contents, or None if it is missing or damaged."""
    path = folder() / name
    try:
        sealed = path.read_bytes()
    except OSError:
        return None
    length = len(sealed) - _COUNT_BYTES - _SEAL_BYTES * int.from_bytes(sealed[-_COUNT_BYTES:])
    content = sealed[:length]
    if length < 0 or _seals([name], content) not in sealed[length:]:
        return None
    with suppress(OSError):
        path.touch()  # pruning goes by the time of last use
    return content


def write(names: list[str], content: bytes) -> None:
    """Store one content under each of the names. The cache only saves time, so a full disk is no error."""
    root = folder()
    sealed = content + _seals(names, content) + len(names).to_bytes(_COUNT_BYTES)
    with suppress(OSError):
        if next(_writes) % _WRITES_BETWEEN_PRUNES == 0:
            prune(root)
        write_atomically(root / names[0], sealed)
        for name in names[1:]:
            with replacing(root / name) as temporary:
                temporary.hardlink_to(root / names[0])


def prune(root: Path) -> None:
    """Remove the least recently used entries until the rest fit the limit."""
    remove_abandoned(root)
    room = integer_setting("OPSPEC_CACHE_MB", _DEFAULT_LIMIT_MB) * 2**20
    entries = []
    for path in root.iterdir():
        with suppress(OSError):  # another process may be pruning too
            status = path.stat()
            entries.append((status.st_mtime, status.st_size // max(status.st_nlink, 1), path))
    for _, size, path in sorted(entries, reverse=True):
        room -= size
        if room < 0:
            path.unlink(missing_ok=True)


def _seals(names: list[str], content: bytes) -> bytes:
    whole = hashlib.sha256(content).digest()
    return b"".join(hashlib.sha256(whole + name.encode()).digest() for name in names)


def _is_private(path: Path) -> bool:
    """Entries are run as code, so nobody else may be able to write them."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = path.stat()
    except OSError:
        return False
    return status.st_uid == os.getuid() and not status.st_mode & 0o022 and os.access(path, os.W_OK)


@cache
def _temporary_folder() -> Path:
    path = tempfile.mkdtemp(prefix="opspec-")
    maker = os.getpid()

    def remove() -> None:
        if os.getpid() == maker:  # a forked child shares it
            shutil.rmtree(path, ignore_errors=True)

    atexit.register(remove)
    return Path(path)
