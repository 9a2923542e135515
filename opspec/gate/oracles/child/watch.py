"""Standing in for the function that a Python reference cites, to record its outermost calls or to alter them."""

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import numpy as np

from . import images
from .alter import Proxy, altered, overwrite
from .walls import Walls

_OUTPUT_KEYWORDS = ("out", "dst", "output")


@dataclass
class Call:
    """Images are copies, as they were at the time. A tensor's channels are moved last."""

    place: str
    arguments: list[Any]
    results: list[Any]
    own_code: str = ""  # the author's, that ran inside the call

    @property
    def is_echo(self) -> bool:
        given = [each for each in self.arguments if isinstance(each, np.ndarray)]
        return len(self.results) == 1 and any(images.have_same_values(self.results[0], each) for each in given)


class Watch:
    def __init__(self, dotted: str, walls: Walls) -> None:
        self.name, self.walls, self.alters = dotted, walls, False
        self.calls: list[Call] = []
        self._is_inside = False
        self._is_own_code = functools.cache(walls.is_own_code)
        first, *rest, self._attribute = dotted.split(".")
        self._owner: Any = importlib.import_module(first)
        self.versions = {first: getattr(self._owner, "__version__", "(no version)")}
        self.is_projects = first in walls.project_modules() or first in sys.stdlib_module_names
        for part in rest:
            self._owner = getattr(self._owner, part, None) or importlib.import_module(f"{self._owner.__name__}.{part}")
        self._original = getattr(self._owner, self._attribute)
        if not callable(self._original):
            raise TypeError(f"{dotted} is not a function")

    def install(self) -> None:
        owner, original = self._owner, self._original
        is_method = inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, self._attribute))
        setattr(owner, self._attribute, self._watched(original) if is_method else Proxy(original, self._watched))

    def _watched(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function, updated=())
        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._is_inside:
                return function(*arguments, **keywords)
            self._is_inside = True
            try:
                return self._call(function, arguments, keywords)
            finally:
                self._is_inside = False

        return call

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        leaves = list(images.leaves([getattr(function, "__name__", ""), arguments, keywords]))
        given = [each for each in leaves if images.is_image(each)]
        _clear_outputs(keywords, given)
        record = Call(self._place(sys._getframe()), [_copied(each) for each in leaves], [])
        before = [each for each in record.arguments if isinstance(each, np.ndarray)]

        def notice(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and frame.f_code.co_name != "<module>" and self._is_authors(frame):
                record.own_code = record.own_code or self._place(frame)

        sys.setprofile(notice)
        try:
            result = function(*arguments, **keywords)
        finally:
            sys.setprofile(None)
        written = [each for each, old in zip(given, before, strict=True) if _copied(each).tobytes() != old.tobytes()]
        items = result if isinstance(result, tuple | list) else [result]
        data = [each for each in items if images.is_image(each) or np.isscalar(each)]
        record.results = [np.asarray(_copied(each)) for each in (data or written)]
        self.calls.append(record)
        if self.alters:
            for image in written:  # in place, or through `out=`
                overwrite(image, altered(np.asarray(image)))
            return result if any(result is each for each in written) else altered(result)
        # Other objects are arguments for something else, which might not take a proxy.
        does_work = given or callable(result) or type(result).__module__.startswith("cv2")
        is_object = not data and items is not result and result is not None
        return Proxy(result, self._watched) if does_work and is_object else result

    def _is_authors(self, frame: FrameType) -> bool:
        """Libraries also compile code from strings, but under their own module's name."""
        file = frame.f_code.co_filename
        return self._is_own_code(file) and (
            file != "<string>" or frame.f_globals.get("__name__") in (None, "<run_path>")
        )

    def _place(self, frame: FrameType | None) -> str:
        while frame and not self._is_authors(frame):
            frame = frame.f_back
        return f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_lineno}" if frame else "a library"


def _clear_outputs(keywords: dict[str, Any], given: list[Any]) -> None:
    """Whatever an empty array happened to hold is no argument."""
    arrays = [each for each in given if isinstance(each, np.ndarray)]
    for buffer in map(keywords.get, () if keywords.keys() & {"mask", "where"} else _OUTPUT_KEYWORDS):
        if isinstance(buffer, np.ndarray) and sum(np.may_share_memory(buffer, each) for each in arrays) == 1:
            buffer[...] = 0


def _copied(leaf: Any) -> Any:
    return np.array(images.interleaved(leaf)) if images.is_image(leaf) else leaf
