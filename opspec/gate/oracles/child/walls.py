"""What an oracle may not do, and which of the project's files it reads.

The walls stop an oracle from leaning on the code under test. They are no sandbox against hostile code.
"""

import os
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

_STARTS_PROCESS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
_HARMLESS_PROGRAMS = ("ldconfig", "uname", "lscpu")  # libraries run these to learn about the machine
_HERE = Path(__file__).resolve().parent


@cache
def _library_folders() -> list[Path]:
    folders = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    folders += [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return [Path(folder).resolve() for folder in folders]


class Walls:
    def __init__(self, root: str, forbidden: dict[str, str]) -> None:
        self.root, self.forbidden = Path(root), {Path(path): what for path, what in forbidden.items()}
        self.breaches: list[str] = []
        self.texts: list[str] = []  # a call's strings, which no library may run as code
        self.may_read_project = True
        self._read: set[Path] = set()
        self._modules_seen = 0
        _library_folders()

    def is_projects(self, path: Path) -> bool:
        """An environment may lie inside the project."""
        return path.is_relative_to(self.root) and not any(map(path.is_relative_to, [*_library_folders(), _HERE]))

    def is_own_code(self, file: str) -> bool:
        """Whether code from that file is the author's, and no library's."""
        return self.is_projects(Path(file).resolve()) if os.path.isabs(file) else file == "<string>"  # noqa: PTH117

    def project_files(self) -> list[str]:
        """Those read so far. A module that came from its cached form counts as its source."""
        if len(sys.modules) != self._modules_seen:
            self._modules_seen = len(sys.modules)
            self._read.update(path for path in map(_file_of, self.project_modules()) if path)
        return sorted(path.relative_to(self.root).as_posix() for path in self._read)

    def project_modules(self) -> list[str]:
        return [name for name in list(sys.modules) if (path := _file_of(name)) and self.is_projects(path)]

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import" and arguments[0].partition(".")[0] == "opspec":
            self._refuse("imports opspec")
        elif event in ("open", "ctypes.dlopen") and isinstance(arguments[0], str | bytes | os.PathLike):
            self._opens(Path(os.fsdecode(arguments[0])).resolve())
        elif event in _STARTS_PROCESS and not (arguments and Path(str(arguments[0])).name in _HARMLESS_PROGRAMS):
            if not self._is_importing_a_library():
                self._refuse("starts another process")
        elif event == "socket.connect":
            self._refuse("opens a connection")
        elif event == "compile" and isinstance(arguments[0], bytes) and os.fsdecode(arguments[0]).strip() in self.texts:
            self._refuse("has a library run its own code")

    def _opens(self, path: Path) -> None:
        if path.is_relative_to(_HERE) or "__pycache__" in path.parts or not os.path.isfile(path):  # noqa: PTH113
            return
        is_pinned = self.is_projects(path) and self.may_read_project
        for folder, what in self.forbidden.items():
            # An environment may lie inside a forbidden folder, as opspec may lie inside the environment.
            is_library = any(
                path.is_relative_to(each) and not folder.is_relative_to(each) for each in _library_folders()
            )
            is_module = path.suffix == ".py" and path.is_relative_to(self.root / "specs")
            if path.is_relative_to(folder) and not is_library and not (is_module and self.may_read_project):
                self._refuse(f"reads {what}")
        if is_pinned:
            self._read.add(path)
        elif self.is_projects(path) and not self._is_importing_a_library():
            self._refuse("reads a file of the project")

    def _is_importing_a_library(self) -> bool:
        frame: FrameType | None = sys._getframe()
        while frame and not self.is_own_code(frame.f_code.co_filename):
            if frame.f_code.co_name == "<module>" and frame.f_back:
                return True
            frame = frame.f_back
        return False

    def _refuse(self, what: str) -> None:
        self.breaches.append(what)  # kept even if the oracle catches the error
        raise PermissionError(f"the oracle {what}")


def _file_of(module: str) -> Path | None:
    file = getattr(sys.modules.get(module), "__dict__", {}).get("__file__")
    return Path(os.path.normpath(file)) if isinstance(file, str) and os.path.isabs(file) else None  # noqa: PTH117
