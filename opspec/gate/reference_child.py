"""The child process that runs a reference. It is started as a script, and never imports opspec.

The walls here stop a reference from leaning on the code under test. They are no sandbox against hostile code.
"""

import functools
import importlib
import inspect
import json
import os
import pickle
import runpy
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401 (bfloat16 images arrive pickled)
import numpy as np

_STARTS_PROCESS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty")
_HARMLESS_PROGRAMS = ("ldconfig", "uname", "lscpu")  # libraries run these to learn about the machine


class Walls:
    def __init__(self, forbidden: list[str], allowed: str) -> None:
        self.forbidden, self.allowed = [Path(path) for path in forbidden], Path(allowed)
        self.breaches: list[str] = []

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import" and arguments[0].partition(".")[0] == "opspec":
            self._refuse("imports opspec")
        elif event in ("open", "ctypes.dlopen") and isinstance(arguments[0], str | bytes | os.PathLike):
            path = Path(os.fsdecode(arguments[0])).resolve()
            if path != self.allowed and any(path.is_relative_to(folder) for folder in self.forbidden):
                self._refuse("reads opspec's own files")
        elif event in _STARTS_PROCESS and not (arguments and Path(str(arguments[0])).name in _HARMLESS_PROGRAMS):
            self._refuse("starts another process")
        elif event == "socket.connect":
            self._refuse("opens a connection")

    def _refuse(self, what: str) -> None:
        self.breaches.append(what)  # kept even if the reference catches the error
        raise PermissionError(f"the reference {what}")


class Watch:
    """Stands in for the cited function: counts its outermost calls and, when asked to, alters what they give."""

    def __init__(self, dotted: str) -> None:
        self.calls, self.depth, self.alters = 0, 0, False
        first, *rest, name = dotted.split(".")
        owner: Any = importlib.import_module(first)
        self.version = f"{first} {getattr(owner, '__version__', '(no version)')}"
        for part in rest:
            owner = getattr(owner, part, None) or importlib.import_module(f"{owner.__name__}.{part}")
        original = getattr(owner, name)
        if not callable(original):
            raise TypeError(f"{dotted} is not a function")
        is_method = inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, name))
        setattr(owner, name, self._watched(original) if is_method else _Proxy(original, self._watched))

    def _watched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
        def call(*arguments: Any, **keywords: Any) -> Any:
            self.calls += self.depth == 0
            self.depth += 1
            try:
                result = function(*arguments, **keywords)
                if not self.alters or self.depth > 1:
                    return result
                given = [each for each in (*arguments, *keywords.values()) if each is result]
                if given and isinstance(result, np.ndarray) and result.flags.writeable:  # written into `out=`
                    result[...] = _altered(result)
                    return result
                return _altered(result)
            finally:
                self.depth -= 1

        return call


class _Proxy:
    """An object whose calls, and those of its methods, pass through a wrapper."""

    def __init__(self, target: Any, wrap: Callable[[Any], Callable[..., Any]]) -> None:
        self._target, self._wrap = target, wrap

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._wrap(self._target)(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._target, name)
        return self._wrap(member) if callable(member) and not name.startswith("_") else member


def _altered(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return type(value)(map(_altered, value))
    if isinstance(value, np.ndarray | np.generic | int | float):
        array = np.asarray(value)
        changed = (
            ~array if array.dtype.kind == "b" else array ^ 0x55 if array.dtype.kind in "iu" else array * 0.5 + 3.25
        )
        return np.asarray(changed).astype(array.dtype) if isinstance(value, np.ndarray) else type(value)(changed)
    if hasattr(value, "getbands"):  # a Pillow image
        copy = value.copy()
        copy.frombytes(_altered(np.asarray(value)).tobytes())
        return copy
    if hasattr(value, "shape"):  # a tensor
        return value * 0.5 + 3.25 if "float" in str(value.dtype) else value ^ 0x55
    if value is None or isinstance(value, str | bytes):
        return value
    return _Proxy(value, lambda method: lambda *arguments, **keywords: _altered(method(*arguments, **keywords)))


def _describe(error: BaseException, path: str) -> dict[str, Any]:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
    where = f" (line {lines[-1]})" if lines else ""
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return {"error": f"{type(error).__name__}{where}: {' '.join(str(error).split())[:300]}", "missing": missing}


def _reply(channel: BinaryIO, header: dict[str, Any], payload: bytes = b"") -> None:
    channel.write(json.dumps(header | {"bytes": len(payload)}).encode() + b"\n")
    channel.write(payload)
    channel.flush()


def main() -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)  # so that a reference that prints or reads cannot disturb the exchange
    os.dup2(nowhere, 1)
    warnings.simplefilter("ignore")
    np.seterr(all="ignore")
    path, cited, forbidden = pickle.load(requests)
    walls = Walls(forbidden, path)
    sys.addaudithook(walls)
    stage = "loads"
    try:
        runpy.run_path(path)  # first unwatched: some libraries inspect NumPy's functions as they are imported
        stage = "cites"
        watch = Watch(cited) if cited else None
        stage = "loads"
        reference = runpy.run_path(path)["reference"]
    except BaseException as error:
        return _reply(replies, _describe(error, path) | {"stage": stage, "breaches": walls.breaches})
    _reply(replies, {"version": watch and watch.version, "breaches": walls.breaches})
    while True:
        images, arguments, alters = pickle.load(requests)
        if watch:
            watch.calls, watch.alters = 0, alters
        try:
            returned = reference(*images, **arguments)
            calls = watch.calls if watch else 0
            result = np.asarray(returned)
            header = {"dtype": result.dtype.name, "shape": result.shape, "calls": calls}
            _reply(replies, header | {"breaches": walls.breaches}, result.tobytes())
        except BaseException as error:
            _reply(replies, _describe(error, path) | {"breaches": walls.breaches})


if __name__ == "__main__":
    main()
