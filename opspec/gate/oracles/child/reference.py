"""Running a Python reference, and finding whether any arithmetic of its own enters the answer."""

import runpy
import sys
from pathlib import Path
from typing import Any

import numpy as np

from . import images
from .trace import Trace
from .walls import Walls
from .watch import Call, Watch

Part = tuple[int, int | None]
"""An input, and one of its channels or all."""


class Reference:
    def __init__(self, path: str, walls: Walls) -> None:
        self.path, self.walls = path, walls
        self.watch: Watch | None = None
        sys.path += [str(Path(path).parent), str(walls.root)]  # last, so that they hide no library

    def load(self) -> None:
        """Libraries are imported unwatched: some inspect NumPy's functions as they load."""
        self.function = runpy.run_path(self.path)["reference"]
        if self.watch:
            self.walls.project_files()
            for name in self.walls.project_modules() if not self.watch.is_projects else ():
                del sys.modules[name]  # it may hold the cited function itself
            self.watch.install()
            self.function = runpy.run_path(self.path)["reference"]

    def answer(
        self, inputs: list[Any], arguments: dict[str, Any], alters: bool, output: tuple[int, str | None] | None
    ) -> tuple[Any, Trace]:
        self.output = output
        if self.watch is None:
            return self._chosen(self.function(*inputs, **arguments)), Trace("the oracle is cited in words")
        result, calls = self._run(self.watch, inputs, arguments, alters)
        trace = Trace(functions=[self.watch.name], calls=len(calls), only_echoes=all(each.is_echo for each in calls))
        if not alters:
            trace.own_work = self._own_work(self.watch, inputs, arguments, result, calls, trace)
        return result, trace

    def _chosen(self, returned: Any) -> Any:
        if self.output and not isinstance(returned, dict | tuple | list):
            raise TypeError("with `outputs`, the reference returns a dict or a tuple")
        return images.as_array(returned[self.output[isinstance(returned, dict)]] if self.output else returned)

    def _run(self, watch: Watch, inputs: list[Any], arguments: dict[str, Any], alters: bool) -> tuple[Any, list[Call]]:
        watch.calls, watch.alters = [], alters
        copies = {name: each.copy() if isinstance(each, np.ndarray) else each for name, each in arguments.items()}
        return self._chosen(self.function(*(each.copy() for each in inputs), **copies)), watch.calls

    def _own_work(
        self, watch: Watch, inputs: list[Any], arguments: dict[str, Any], result: Any, calls: list[Call], trace: Trace
    ) -> str:
        name = watch.name
        if watch.is_projects:
            return f"{name} is not from an installed library"
        if not calls:
            return f"{name} is not called"
        if own := next((each.own_code for each in calls if each.own_code), None):
            return f"{name} runs the code at {own}"
        may_flatten = name.startswith("numpy.")
        if not any(_parts(each, inputs, may_flatten) for call in calls for each in call.arguments):
            return f"at {calls[0].place}, {name} gets something other than the input"
        # A second run, on other pixels, tells an input from an argument that was computed from one.
        others = [_other_pixels(image, place) for place, image in enumerate(inputs)]
        try:
            other_result, other_calls = self._run(watch, others, arguments, False)
        except Exception:
            other_calls = []
        if [len(each.arguments) for each in calls] != [len(each.arguments) for each in other_calls]:
            return f"how {name} is called at {calls[0].place} depends on the pixels"
        work: list[tuple[set[Part], list[Any]]] = []  # for each call that got pixels: which, and what came of them
        for call, other in zip(calls, other_calls, strict=True):
            given: set[Part] = set()
            for argument, again in zip(call.arguments, other.arguments, strict=True):
                if parts := _parts(argument, inputs, may_flatten) & _parts(again, others, may_flatten):
                    given |= parts
                elif images.fingerprint(argument) != images.fingerprint(again):
                    return f"at {call.place}, {name} gets an argument that was computed from the pixels"
                else:
                    trace.hear(images.fingerprint(argument))
            if given:
                work.append((given, []))
            if work:
                work[-1][1].extend(call.results)
        if len(calls) == 1 and _picks_by_pixels((result, calls[0]), (other_result, other_calls[0])):
            return f"which result of {name} at {calls[0].place} is returned depends on the pixels"
        trace.inputs = sorted({place for given, _ in work for place, _ in given})
        return _unless_returned(f"{name} at {calls[-1].place}", work, np.atleast_3d(result), inputs[0].shape[2])


def _places_of(answer: Any, results: list[Any]) -> set[int]:
    fitting = ((place, each) for place, each in enumerate(results) if each.size == answer.size)
    return {place for place, each in fitting if images.have_same_values(answer, _shaped(each, answer))}


def _picks_by_pixels(*runs: tuple[Any, Call]) -> bool:
    first, second = (_places_of(np.atleast_3d(answer), call.results) for answer, call in runs)
    return bool(first and second) and first.isdisjoint(second)


def _unless_returned(cited: str, work: list[tuple[set[Part], list[Any]]], result: Any, channels: int) -> str:
    if len(work) == 1 and any(channel is None for _, channel in work[0][0]):
        is_returned = bool(_places_of(result, work[0][1]))
    elif len(work) == channels == result.shape[2]:
        is_returned = all(
            any((0, channel) in given and _places_of(result[..., channel], results) for given, results in work)
            for channel in range(channels)
        )
    else:
        return f"{cited} does not get the whole input once, or each of its channels once"
    return "" if is_returned else f"the result of {cited} is changed before it is returned"


def _shaped(values: Any, like: Any) -> Any:
    """A list of values, or of pixels, may take any shape. An image keeps its own."""
    return (
        values.reshape(like.shape)
        if values.ndim < 2 or values.shape == (like.size // like.shape[-1], like.shape[-1])
        else values
    )


def _parts(argument: Any, inputs: list[Any], may_flatten: bool) -> set[Part]:
    """What the argument could be."""
    found: set[Part] = set()
    for place, image in enumerate(inputs if isinstance(argument, np.ndarray) else ()):
        for channel in (None, *range(image.shape[2])):
            part = image if channel is None else image[..., channel]
            if part.size == argument.size and images.have_same_values(
                _shaped(argument, part) if may_flatten else argument, part
            ):
                found.add((place, channel))
    return found


def _other_pixels(image: Any, place: int) -> Any:
    """Each differs from the image's own, and from its neighbours in every direction."""
    pattern = np.resize(np.random.default_rng(place).permutation(np.arange(1, 128, dtype=np.uint8)), image.shape)
    return np.where(image == pattern.astype(image.dtype), 0, pattern).astype(image.dtype)
