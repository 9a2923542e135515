"""Falsifying what a library returns, to see whether a reference rests on it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .images import is_pillow


class Proxy:
    """An object whose calls, and those of its methods, pass through a wrapper."""

    def __init__(self, target: Any, wrap: Callable[[Any], Callable[..., Any]]) -> None:
        self._target, self._wrap = target, wrap

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._wrap(self._target)(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._target, name)
        return self._wrap(member) if callable(member) and not name.startswith("_") else member


def overwrite(image: Any, pixels: Any) -> None:
    if isinstance(image, np.ndarray):
        image[...] = pixels
    else:
        image.frombytes(pixels.tobytes())


def altered(value: Any) -> Any:
    """The change must not undo itself, since a reference may call twice."""
    if isinstance(value, tuple | list):
        return type(value)(altered(item) for item in value)
    if isinstance(value, np.ndarray | np.generic | int | float):
        array = np.asarray(value)
        changed = ~array if array.dtype.kind == "b" else _shifted(array)
        return np.asarray(changed).astype(array.dtype) if isinstance(value, np.ndarray) else type(value)(changed)
    if is_pillow(value):
        copy = value.copy()
        overwrite(copy, altered(np.asarray(value)))
        return copy
    if hasattr(value, "shape"):  # a tensor
        return _shifted(value)
    if value is None or isinstance(value, str | bytes):
        return value
    return Proxy(value, lambda method: lambda *arguments, **keywords: altered(method(*arguments, **keywords)))


def _shifted(values: Any) -> Any:
    return values * 0.5 + 3.25 if "float" in str(values.dtype) else values + 0x55
