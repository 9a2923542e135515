"""Applying an operator to one picture file: channel order, transparency and palettes."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from opspec.api import gpu
from opspec.api.operators import Operator
from opspec.api.values import choose_option
from opspec.cases.configuration import Configuration
from opspec.dtypes import Array, dtype_named
from opspec.errors import Code, InvalidArgument, SpecError
from opspec.files import replacing
from opspec.integrations.image_files import FileProblem, encode, is_array_file, read_picture
from opspec.integrations.pictures.picture import Picture, premultiplied, unpremultiplied
from opspec.spec.matrix import pixel_types, restriction
from opspec.spec.model import Definition


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path

    def target_of(self, output: str) -> Path:
        """One of several outputs has its name before the suffix."""
        return self.target.with_stem(f"{self.target.stem}.{output}") if output else self.target


@dataclass(frozen=True)
class Conversion:
    """An operator with its arguments. Later inputs are among those, as pictures or arrays."""

    operator: Operator
    arguments: dict[str, Any]
    keeps_palette: bool = False

    @property
    def _definition(self) -> Definition:
        return self.operator.specs[0].definition

    @property
    def _channel_counts(self) -> set[int]:
        return {count for _, count in pixel_types(self._definition.support)}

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

    def read(self, path: Path, input_name: str) -> Picture:
        """A picture file comes in the channel order that the spec expects, with an opaque alpha if it needs one."""
        picture = read_picture(path)
        if is_array_file(path) or (self.keeps_palette and picture.palette is not None):
            return picture
        picture = picture.looked_up()
        counts = self._channel_counts if self._definition.inputs[input_name].channels is None else {1, 4}
        if min(counts) >= 3 or (picture.has_alpha and max(counts) >= 3):
            picture = picture.in_colour()
        if picture.bands == 3 and counts == {4}:
            picture = picture.with_alpha(np.ones(picture.pixels.shape[:2]))
        return self._in_other_order(picture)

    def _in_other_order(self, picture: Picture) -> Picture:
        if self._definition.channel_order == "rgb" or picture.pixels.shape[2:] not in ((3,), (4,)):
            return picture
        return replace(picture, pixels=picture.pixels[..., [2, 1, 0, 3][: picture.bands]])

    def _convert(self, task: Task, on_gpu: bool) -> None:
        source = self.read(task.source, self.operator.input_names[0])
        contents = {}
        for name, result in self._results(source, on_gpu).items():
            if source.palette is not None and result.bands == 1 and result.pixels.dtype == source.pixels.dtype:
                self._check_labels(source.pixels, result.pixels)
                result = replace(result, palette=source.palette)
            if is_array_file(task.source):
                result = replace(result, has_alpha=result.bands == 4)
            shown = result if is_array_file(task.target) else self._in_other_order(result)
            contents[task.target_of(name)] = encode(shown, task.target)
        with ExitStack() as all_or_none:
            for path, content in contents.items():
                all_or_none.enter_context(replacing(path)).write_bytes(content)

    def _check_labels(self, before: Array, after: Array) -> None:
        """An operator that weights by alpha mixes pixels. It may also bring in 0 or an argument, as its fill."""
        if self._definition.alpha != "weight":
            return
        fills = [each for each in self.arguments.values() if isinstance(each, int | float)]
        if len(invented := np.setdiff1d(after, [*np.unique(before), 0, *fills])):
            advice = "choose an operator or an option that only moves pixels, such as a nearest interpolation"
            raise FileProblem(
                f"{self._definition.name} mixes its labels into new ones, such as {invented[0]}; {advice}"
            )

    def _results(self, source: Picture, on_gpu: bool) -> dict[str, Picture]:
        whole, colour = self._arguments(source), self._arguments(source.without_alpha())
        treatment = self._definition.alpha
        if source.has_alpha and treatment == "aside" and not self._refusal(colour):
            return {name: _with_alpha_of(source, each) for name, each in self._call(colour, on_gpu).items()}
        if refusal := self._refusal(whole):
            if not source.has_alpha or self._refusal(colour):
                raise refusal
            if not source.is_opaque:
                raise FileProblem(f"it has transparency, which {self._definition.name} does not take: {refusal}")
            return self._results(source.without_alpha(), on_gpu)
        results = self._call(whole, on_gpu)
        if source.has_alpha and treatment == "weight":
            by_alpha = self._call(self._arguments(replace(source, pixels=premultiplied(source.pixels))), on_gpu)
            results = {name: _weighted(each, by_alpha[name], source) for name, each in results.items()}
        return {name: Picture(each, _ends_in_alpha(each, source)) for name, each in results.items()}

    def _arguments(self, source: Picture) -> dict[str, Any]:
        """A later input that must match the first has alpha only if that has."""
        arguments = self.arguments | {self.operator.input_names[0]: source}
        for name, declared in self._definition.inputs.items():
            if not isinstance(picture := arguments[name], Picture):
                continue
            if declared.channels is None and picture.bands == source.bands + 1:
                can_go = picture.is_opaque or self._definition.alpha == "aside"
                picture = picture.without_alpha() if can_go else picture
            arguments[name] = picture.pixels
        return arguments

    def _refusal(self, arguments: dict[str, Any]) -> InvalidArgument | None:
        try:
            self.operator.check(**arguments)
        except InvalidArgument as error:
            return error
        return None

    def _call(self, arguments: dict[str, Any], on_gpu: bool) -> dict[str, Array]:
        if on_gpu:
            arguments = arguments | {name: gpu.cupy().asarray(arguments[name]) for name in self.operator.input_names}
        results = self.operator(**arguments)
        if not isinstance(results, dict):
            names = list(self._definition.outputs)
            results = dict(zip(names, results, strict=True)) if names else {"": results}
        if any(isinstance(each, list) for each in results.values()):
            raise FileProblem("the arguments give several images of different sizes, which one file cannot hold")
        return {name: each.get() if on_gpu else each for name, each in results.items() if each is not None}


def _ends_in_alpha(result: Array, source: Picture) -> bool:
    return source.has_alpha if result.shape[2:] == source.pixels.shape[2:] else result.shape[2:] == (4,)


def _with_alpha_of(source: Picture, result: Array) -> Picture:
    """An opaque alpha is left out where it cannot stay as it is."""
    fits = result.ndim <= 3 and result.shape[:2] == source.pixels.shape[:2]
    if source.is_opaque and not (fits and result.dtype == source.pixels.dtype):
        return Picture(result)
    if not fits:
        raise FileProblem(f"its transparency cannot be kept aside for a result of shape {result.shape}")
    return Picture(result).with_alpha(source.pixels[..., -1])


def _weighted(plain: Array, by_alpha: Array, source: Picture) -> Array:
    """Weighting costs faint pixels their precision, so it is dropped where pixels were only picked, not mixed."""
    if plain.shape[2:] != source.pixels.shape[2:] or np.array_equal(premultiplied(plain), by_alpha):
        return plain
    return unpremultiplied(by_alpha)
