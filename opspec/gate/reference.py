"""A spec's reference, run in a child process with a time limit."""

import json
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Timer
from typing import Any

import numpy as np

from opspec.dtypes import Array, dtype_named
from opspec.environment import integer_setting
from opspec.files import resolved
from opspec.gate.findings import CannotRun
from opspec.spec.model import Spec
from opspec.spec.project import Project
from opspec.toolchain import cache

_DEFAULT_SECONDS = 60
_NUMERIC_KINDS = ("uint", "int", "float", "bfloat", "bool")
_ORACLE_EXTRAS = ("cv2", "PIL")
_PACKAGE = Path(__file__).resolve().parent.parent


class ReferenceFailed(Exception):
    """The reference raised, or returned something that is no image, on one input."""


@dataclass(frozen=True)
class Answer:
    image: Array
    cited_calls: int
    cited_echoes: int  # calls that only gave back one of their arguments


class Reference:
    def __init__(self, project: Project, spec: Spec) -> None:
        self.project, self.path = project, resolved(spec.reference_path)
        oracle = spec.definition.oracle
        self.cited = oracle.cites if oracle and oracle.cites_function else None
        self.breaches: list[str] = []
        self.version: str | None = None
        self._failure: CannotRun | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._failure:
            raise self._failure
        if self._process:
            return
        if not self.path.is_relative_to(self.project.root) or not self.path.is_file():
            raise self._give_up("the reference is not a file inside the project", "see `scaffold.reference`")
        command = [sys.executable, "-P", "-B", str(Path(__file__).with_name("reference_child.py"))]
        environment = os.environ | {"OPENCV_IPP": "disabled", "PYTHONHASHSEED": "0"}
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.project.root,
            env=environment,
        )
        forbidden = {
            str(self.project.specs): "another file in specs/, which no approval would cover",
            str(_PACKAGE): "opspec's own files",
            str(cache.folder().resolve()): "opspec's kernels",
        }
        header, _ = self._exchange((str(self.path), self.cited, forbidden))
        if "error" in header:
            raise self._give_up(*self._explain(header))
        self.version = header["version"]

    def close(self) -> None:
        if self._process:
            self._process.kill()
            with suppress(OSError):
                self._process.communicate()

    def __call__(self, images: list[Array], arguments: dict[str, Any], altered: str = "") -> Answer:
        """The cited function's result may be `altered` "much" or "slightly"."""
        self.start()
        header, payload = self._exchange(([np.ascontiguousarray(image) for image in images], arguments, altered))
        if header.get("missing"):
            raise self._give_up(*self._explain(header))
        if "error" in header:
            raise ReferenceFailed(f"the reference raised {self._scrubbed(header['error'])}")
        if len(header["shape"]) not in (2, 3) or not header["dtype"].startswith(_NUMERIC_KINDS):
            raise ReferenceFailed(f"the reference returned {header['dtype']} {tuple(header['shape'])}, not an image")
        image = np.frombuffer(payload, dtype_named(header["dtype"]).numpy).reshape(header["shape"])
        return Answer(np.atleast_3d(image), header["calls"], header["echoes"])

    def _exchange(self, request: object) -> tuple[dict[str, Any], bytes]:
        process = self._process
        assert process and process.stdin and process.stdout
        seconds = integer_setting("OPSPEC_REFERENCE_SECONDS", _DEFAULT_SECONDS)
        deadline = Timer(seconds, process.kill)
        deadline.start()
        try:
            pickle.dump(request, process.stdin, protocol=4)
            process.stdin.flush()
            header = json.loads(process.stdout.readline())
            payload = process.stdout.read(header["bytes"])
            if len(payload) != header["bytes"]:
                raise EOFError
        except (OSError, ValueError, EOFError):
            deadline.join(0.2)
            what = "ended its process" if deadline.is_alive() else f"took more than {seconds} s on one call"
            raise self._give_up(f"the reference {what}", "mend it, or raise OPSPEC_REFERENCE_SECONDS") from None
        finally:
            deadline.cancel()
        self.breaches = header["breaches"]
        return header, payload

    def _explain(self, header: dict[str, Any]) -> tuple[str, str]:
        missing = (header["missing"] or "").partition(".")[0]
        if missing and self.path.with_name(f"{missing}.py").exists():
            return f"the reference imports {missing}.py from beside it", "make the reference one self-contained file"
        if missing and "." not in header["missing"]:
            reason = f"the library `{missing}` is not installed"
            if missing in _ORACLE_EXTRAS:
                return reason, "install opspec's `oracles` extra"
            return reason, f"install the package that provides `{missing}`"
        error = self._scrubbed(header["error"])
        if header.get("stage") == "cites":
            return f"`{self.cited}` cannot be watched: {error}", "cite a function or a Python method by its full name"
        return f"the reference does not load: {error}", "mend it, so that it defines `reference(...)`"

    def _scrubbed(self, message: str) -> str:
        for folder in (self.project.root, Path(sys.prefix), _PACKAGE):
            message = message.replace(f"{folder}{os.sep}", "")
        return message

    def _give_up(self, reason: str, fix: str) -> CannotRun:
        self._failure = CannotRun(reason, fix)
        return self._failure
