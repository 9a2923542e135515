"""Applying an operator to image files and folders."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.api.operators import Operator
from opspec.api.values import choose_option
from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, dtype_named
from opspec.errors import Code, InvalidArgument, SpecError
from opspec.integrations.image_files import SUFFIXES, FileProblem, read_image, swap_red_and_blue, write_image
from opspec.spec.matrix import pixel_types, restriction

_OTHER_IMAGE_SUFFIXES = (".bmp", ".gif", ".webp", ".exr")  # surely not meant as a folder


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path


def plan_tasks(sources: list[Path], out: Path, suffix: str | None, also_read: list[Path]) -> list[Task]:
    """`out` is a file if it has an image's suffix, and otherwise a folder. Raises a ValueError on a clash."""
    is_file = out.suffix.lower() in SUFFIXES and not out.is_dir()
    if not is_file and (out.is_file() or out.suffix.lower() in _OTHER_IMAGE_SUFFIXES):
        raise ValueError(f"{out} must be a folder, or a file ending in {', '.join(SUFFIXES)}")
    if is_file and suffix not in (None, out.suffix.lower()):
        raise ValueError(f"{out} does not end in {suffix}; leave --type out")
    found = list(dict.fromkeys(pair for source in sources for pair in _expand(source)))
    if not found:
        raise ValueError(f"there is no {', '.join(SUFFIXES)} file in {', '.join(map(str, sources))}")
    if is_file and len(found) > 1:
        raise ValueError(f"{len(found)} images cannot go to the one file {out}; name a folder")
    tasks = [Task(source, out if is_file else out / _renamed(name, suffix)) for source, name in found]
    inputs = {_identity(path) for path in (*also_read, *(task.source for task in tasks))}
    targets: dict[object, Path] = {}
    for task in tasks:
        identity = _identity(task.target)
        if identity in inputs:
            raise ValueError(f"{task.target} is also an input, and is never overwritten; write elsewhere")
        if targets.setdefault(identity, task.source) != task.source:
            raise ValueError(f"{targets[identity]} and {task.source} would both be written to {task.target}")
    return tasks


def _expand(source: Path) -> Iterator[tuple[Path, Path]]:
    """Each image, with its name under the output folder."""
    if not os.path.isdir(source):  # noqa: PTH112 (Path's form raises on a name that is too long)
        yield source, Path(source.name)
        return
    for path in sorted(source.rglob("*")):
        if path.suffix.lower() in SUFFIXES and path.is_file() and not path.name.startswith("."):
            yield path, path.relative_to(source)


def _renamed(name: Path, suffix: str | None) -> Path:
    return name.with_suffix(suffix or (name.suffix if name.suffix.lower() in SUFFIXES else ".png"))


def _identity(path: Path) -> object:
    """The same for every name of one file, links included."""
    try:
        return path.stat().st_dev, path.stat().st_ino
    except OSError:
        return os.path.realpath(path)


@dataclass(frozen=True)
class Conversion:
    """An operator with its arguments. Later inputs are among those, as arrays."""

    operator: Operator
    arguments: dict[str, Any]

    def check_values(self) -> None:
        """Refuse values that no image could make right, so that they are not blamed on each file."""
        problems = []
        for dtype, channels in pixel_types(self.operator.specs[0].definition.support):
            problem = self._fault_in_values(dtype, channels)
            if problem is None:
                return
            problems.append((problem.code is Code.PARAM_SHAPE, channels != 3, problem))
        # The most telling complaint is from a pixel type that the shapes fit, or else from a colour picture.
        raise min(problems, key=lambda each: each[:2])[2]

    def _fault_in_values(self, dtype: str, channels: int) -> InvalidArgument | None:
        """Why a call on one pixel of this type is refused, unless another size might mend it."""
        spec = self.operator.specs[0]
        given = {name: value for name, value in self.arguments.items() if name in spec.definition.arguments}
        options = {
            name: choose_option(name, option, given.get(name, option.default))
            for name, option in spec.definition.options.items()
        }
        if reason := restriction(spec.definition.support, (dtype, channels), options):
            return InvalidArgument(Code.PARAM_SHAPE, reason[1])
        configuration = Configuration(spec, options, dtype, channels)
        try:
            pixels = [np.zeros((1, 1, each.channels), dtype_named(each.dtype).numpy) for each in configuration.inputs]
            self.operator.check(*pixels, **given)
        except SpecError:
            return None  # reported only if a file is of this type
        except InvalidArgument as error:
            program = configuration.program
            broken = [check.condition for check in program.checks if str(error).startswith(check.message)]
            if broken:
                return error if all(name in program.params for name in program.arguments_of(broken)) else None
            return error if error.code in (Code.PARAM_TYPE, Code.PARAM_SHAPE, Code.PARAM_RANGE) else None
        return None

    def attempt(self, task: Task, on_gpu: bool) -> str | None:
        """Convert one file, and return what went wrong, if anything."""
        try:
            self._convert(task, on_gpu)
        except (FileProblem, InvalidArgument, OSError, MemoryError) as error:
            return f"{task.source}: {error}"
        return None

    def read(self, path: Path, input_name: str) -> Array:
        """A picture file comes in the channel order that the spec expects, with an opaque alpha if it needs one."""
        pixels, definition = read_image(path), self.operator.specs[0].definition
        if path.suffix.lower() == ".npy":
            return pixels
        declared = definition.inputs[input_name]
        counts = {count for _, count in pixel_types(definition.support)} if declared.channels is None else set()
        if pixels.ndim == 2 and counts and min(counts) >= 3:
            pixels = np.dstack([pixels] * 3)
        if pixels.shape[2:] == (3,) and counts == {4}:
            pixels = np.dstack(
                [pixels, np.full(pixels.shape[:2], dtype_named(pixels.dtype.name).full_scale, pixels.dtype)]
            )
        return swap_red_and_blue(pixels) if definition.channel_order == "bgr" else pixels

    def _convert(self, task: Task, on_gpu: bool) -> None:
        source, *others = self.operator.input_names
        arguments = self.arguments | {source: self.read(task.source, source)}
        if on_gpu:
            arguments |= {name: gpu.cupy().asarray(arguments[name]) for name in (source, *others)}
        result = self.operator(**arguments)
        if isinstance(result, list):
            raise FileProblem("the arguments give several images of different sizes, which one file cannot hold")
        pixels = result.get() if on_gpu else result
        is_bgr_picture = (
            self.operator.specs[0].definition.channel_order == "bgr" and task.target.suffix.lower() != ".npy"
        )
        write_image(task.target, swap_red_and_blue(pixels) if is_bgr_picture else pixels)
