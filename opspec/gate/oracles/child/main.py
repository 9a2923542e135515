"""The exchange with the gate: pickled requests, and replies of a JSON line and an image's bytes."""

import json
import os
import pickle
import sys
import traceback
import warnings
from typing import Any, BinaryIO

import numpy as np

from .expression import Expression
from .images import learn_bfloat16
from .reference import Reference
from .walls import Walls
from .watch import Watch


class _Child:
    def __init__(self, setup: dict[str, Any], replies: BinaryIO) -> None:
        self.setup, self.replies, self.stage = setup, replies, "loads"
        self.walls = Walls(setup["root"], setup["forbidden"])
        sys.addaudithook(self.walls)

    def load(self) -> dict[str, str]:
        """Returns the libraries' versions."""
        setup = self.setup
        if "call" in setup:
            self.walls.may_read_project = False
            self.oracle: Any = Expression(setup["call"], setup["declared"], setup["per_channel"], self.walls)
            return dict(self.oracle.versions)
        learn_bfloat16()
        self.oracle = Reference(setup["path"], self.walls)
        if setup["cited"]:
            self.stage = "cites"
            self.oracle.watch = Watch(setup["cited"], self.walls)
        self.stage = "loads"
        self.oracle.load()
        return dict(self.oracle.watch.versions) if setup["cited"] else {}

    def answer(self, request: tuple[Any, ...]) -> None:
        result, trace = self.oracle.answer(*request)
        if not result.dtype.isnative:  # the dtype's name does not say so
            result = result.astype(result.dtype.newbyteorder("="))
        payload = b"" if result.dtype.hasobject else np.ascontiguousarray(result).reshape(-1).view(np.uint8).data
        self.reply({"dtype": result.dtype.name, "shape": result.shape, "trace": vars(trace)}, payload)

    def reply(self, header: dict[str, Any], payload: bytes | memoryview = b"") -> None:
        header |= {"bytes": len(payload), "breaches": self.walls.breaches, "files": self.walls.project_files()}
        self.replies.write(json.dumps(header).encode() + b"\n")
        self.replies.write(payload)
        self.replies.flush()

    def fail(self, error: BaseException) -> None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self.setup.get("path")]
        where = f" (line {lines[-1]})" if lines else ""
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        message = f"{type(error).__name__}{where}: {' '.join(str(error).split())[:300]}"
        self.reply({"error": message, "missing": missing, "stage": self.stage})


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)  # so that an oracle that prints or reads cannot disturb the exchange
    os.dup2(nowhere, 1)
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    child = _Child(pickle.load(requests), replies)
    try:
        child.reply({"versions": child.load()})
    except BaseException as error:
        return child.fail(error)
    while True:
        request = pickle.load(requests)
        try:
            child.answer(request)
        except BaseException as error:
            child.fail(error)
