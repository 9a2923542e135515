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
    def __init__(self, forbidden: dict[str, str], allowed: str) -> None:
        self.forbidden, self.allowed = {Path(path): what for path, what in forbidden.items()}, Path(allowed)
        self.libraries = Path(np.__file__).resolve().parent.parent
        self.breaches: list[str] = []

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import" and arguments[0].partition(".")[0] == "opspec":
            self._refuse("imports opspec")
        elif event in ("open", "ctypes.dlopen") and isinstance(arguments[0], str | bytes | os.PathLike):
            path = Path(os.fsdecode(arguments[0])).resolve()
            for folder, what in self.forbidden.items():
                # An environment may lie inside a forbidden folder, as opspec may lie inside the environment.
                is_library = path.is_relative_to(self.libraries) and not folder.is_relative_to(self.libraries)
                if path != self.allowed and path.is_relative_to(folder) and not is_library:
                    self._refuse(f"reads {what}")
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
        self.calls, self.echoes, self.depth, self.alteration = 0, 0, 0, ""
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
            if self.depth:
                return function(*arguments, **keywords)
            given = [each for each in (*arguments, *keywords.values()) if _is_image(each)]
            before = [np.array(each) for each in given]
            self.depth += 1
            try:
                result = function(*arguments, **keywords)
                self.calls += 1
                self.echoes += _is_image(result) and any(_is_same(result, each) for each in before)
                if not self.alteration:
                    return result
                written = [each for each, old in zip(given, before, strict=True) if not _is_same(each, old)]
                for image in written:  # in place, or through `out=`
                    _overwrite(image, _altered(np.asarray(image), self.alteration))
                return result if any(result is each for each in written) else _altered(result, self.alteration)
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


def _is_image(value: Any) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "getbands")  # NumPy's or Pillow's


def _is_same(image: Any, array: Any) -> bool:
    pixels = np.asarray(image)
    return (pixels.shape, pixels.dtype) == (array.shape, array.dtype) and pixels.tobytes() == array.tobytes()


def _overwrite(image: Any, pixels: Any) -> None:
    if isinstance(image, np.ndarray):
        image[...] = pixels
    else:
        image.frombytes(pixels.tobytes())


def _altered(value: Any, how: str) -> Any:
    """`how` is "much" or "slightly". A large change must not undo itself, since a reference may call twice."""
    gain, offset = (0.5, 3.25) if how == "much" else (1.004, 0.004)

    def whole(integers: Any) -> Any:
        return integers + 0x55 if how == "much" else integers ^ 1

    if isinstance(value, tuple | list):
        return type(value)(_altered(item, how) for item in value)
    if isinstance(value, np.ndarray | np.generic | int | float):
        array = np.asarray(value)
        if array.dtype.kind == "b":
            changed = ~array
        elif array.dtype.kind in "iu":
            changed = whole(array)
        else:
            changed = array * gain + offset
        return np.asarray(changed).astype(array.dtype) if isinstance(value, np.ndarray) else type(value)(changed)
    if _is_image(value):
        copy = value.copy()
        _overwrite(copy, _altered(np.asarray(value), how))
        return copy
    if hasattr(value, "shape"):  # a tensor
        return value * gain + offset if "float" in str(value.dtype) else whole(value)
    if value is None or isinstance(value, str | bytes):
        return value
    return _Proxy(value, lambda method: lambda *arguments, **keywords: _altered(method(*arguments, **keywords), how))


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
        images, arguments, alteration = pickle.load(requests)
        if watch:
            watch.calls, watch.echoes, watch.alteration = 0, 0, alteration
        try:
            returned = reference(*images, **arguments)
            calls, echoes = (watch.calls, watch.echoes) if watch else (0, 0)
            result = np.asarray(returned)
            if not result.dtype.isnative:  # the dtype's name does not say so
                result = result.astype(result.dtype.newbyteorder("="))
            header = {"dtype": result.dtype.name, "shape": result.shape, "calls": calls, "echoes": echoes}
            _reply(replies, header | {"breaches": walls.breaches}, result.tobytes())
        except BaseException as error:
            _reply(replies, _describe(error, path) | {"breaches": walls.breaches})


if __name__ == "__main__":
    main()
