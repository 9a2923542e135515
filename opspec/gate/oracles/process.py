"""A child process that runs an oracle, with a time limit."""

import fcntl
import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Timer
from typing import Any

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.environment import integer_setting
from opspec.gate.findings import CannotRun
from opspec.gate.oracles.child.trace import Trace
from opspec.spec.project import Project
from opspec.toolchain import cache

_DEFAULT_SECONDS = 60
_PIPE_BYTES = 2**20
_NUMERIC_KINDS = ("uint", "int", "float", "bfloat", "bool")
_EXTRAS = {"cv2": "oracles", "PIL": "oracles", "torch": "frameworks", "torchvision": "frameworks"}
_SETTINGS = {
    "OPENCV_IPP": "disabled",
    "PYTHONHASHSEED": "0",
    "MKL_CBWR": "COMPATIBLE",
    "OMP_NUM_THREADS": "2",  # torch picks other arithmetic on one thread
    "OMP_WAIT_POLICY": "PASSIVE",  # idle threads would spin on the gate's cores
}
_PACKAGE = Path(__file__).resolve().parents[2]


class OracleFailed(Exception):
    """The oracle raised, or returned something that is no image, on one input."""


class OracleProcess:
    """`setup` is for `child/main.py`. `noun` is what messages call the oracle."""

    def __init__(self, project: Project, setup: dict[str, Any], noun: str) -> None:
        self.project, self.setup, self.noun = project, setup, noun
        self.breaches: list[str] = []
        self.files: list[str] = []  # those of the project that it has read
        self.versions: dict[str, str] = {}
        self._failure: CannotRun | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._failure:
            raise self._failure
        if self._process:
            return
        path = self.setup.get("path")
        if path and not (Path(path).is_relative_to(self.project.root) and Path(path).is_file()):
            raise self._give_up("the reference is not a file inside the project", "see `scaffold.reference`")
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-B", str(Path(__file__).with_name("child") / "start.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.project.root,
            env=os.environ | _SETTINGS,
        )
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):  # it only saves time on large images
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        forbidden = {
            str(self.project.specs): "another file in specs/ that is no Python module",
            str(self.project.generated): "generated files",
            str(_PACKAGE): "opspec's own files",
            str(cache.folder().resolve()): "opspec's kernels",
        }
        header, _ = self._exchange(self.setup | {"root": str(self.project.root), "forbidden": forbidden})
        if "error" in header:
            raise self._give_up(*self._explain(header))
        self.versions = header["versions"]

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError):
                self._process.communicate()

    def ask(self, *request: Any) -> tuple[Array, Trace]:
        self.start()
        header, payload = self._exchange(request)
        if header.get("missing"):
            raise self._give_up(*self._explain(header))
        if "error" in header:
            raise OracleFailed(f"{self.noun} raised {self._scrubbed(header['error'])}")
        if not header["dtype"].startswith(_NUMERIC_KINDS) or len(header["shape"]) > 4:
            raise OracleFailed(f"{self.noun} returned {header['dtype']} {tuple(header['shape'])}, not an image")
        image = payload.view(dtype_named(header["dtype"]).numpy).reshape(header["shape"])
        return image, Trace(**header["trace"])

    def _exchange(self, request: object) -> tuple[dict[str, Any], Array]:
        process = self._process
        assert process and process.stdin and process.stdout
        seconds = integer_setting("OPSPEC_REFERENCE_SECONDS", _DEFAULT_SECONDS)
        deadline = Timer(seconds, process.kill)
        deadline.start()
        try:
            pickle.dump(request, process.stdin, protocol=5)
            process.stdin.flush()
            header = json.loads(process.stdout.readline())
            payload = np.empty(header["bytes"], np.uint8)
            if process.stdout.readinto(payload.data) != header["bytes"]:  # type: ignore[attr-defined]
                raise EOFError
        except (OSError, ValueError, EOFError):
            deadline.join(0.2)
            what = "ended its process" if deadline.is_alive() else f"took more than {seconds} s on one call"
            raise self._give_up(f"{self.noun} {what}", "mend it, or raise OPSPEC_REFERENCE_SECONDS") from None
        finally:
            deadline.cancel()
        self.breaches, self.files = header["breaches"], header["files"]
        return header, payload

    def _explain(self, header: dict[str, Any]) -> tuple[str, str]:
        missing, error = header["missing"], self._scrubbed(header["error"])
        if missing and "." not in missing:
            reason = f"the library `{missing}` is not installed"
            if missing in _EXTRAS:
                return reason, f"install opspec's `{_EXTRAS[missing]}` extra"
            return reason, "write `numpy`" if missing == "np" else f"install the package that provides `{missing}`"
        if "call" in self.setup:
            return f"`oracle.call` does not load: {error}", "name each function in full, from an installed library"
        if header["stage"] == "cites":
            return f"`{self.setup['cited']}` cannot be watched: {error}", "cite a function or a method by its full name"
        return f"the reference does not load: {error}", "mend it, so that it defines `reference(...)`"

    def _scrubbed(self, message: str) -> str:
        for folder in (self.project.root, Path(sys.prefix), _PACKAGE):
            message = message.replace(f"{folder}{os.sep}", "")
        return message

    def _give_up(self, reason: str, fix: str) -> CannotRun:
        self._failure = CannotRun(reason, fix)
        return self._failure
