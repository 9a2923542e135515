"""Checking a call against its Plan, and working out what it will produce. Nothing here touches an array's memory."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from opspec.api import values
from opspec.api.frameworks import NUMPY, Traits
from opspec.api.images import Images, empty_list, read_images
from opspec.api.lists import Listed, kinds_of
from opspec.api.steps import Chain
from opspec.dtypes import Array
from opspec.errors import Code, InvalidArgument
from opspec.ir.evaluate import Environment, Evaluator
from opspec.ir.program import Buffer
from opspec.lang.lower import Link
from opspec.layouts import LAYOUTS, is_planar, with_batch_axis
from opspec.plan.plan import Plan
from opspec.spec.matrix import Cell, pixel_types, refusal
from opspec.toolchain import warm_start

Description = tuple[Any, ...]
_MAX_ELEMENTS = 2**56
EMPTY_LIST = Listed((), (), (), ())


@lru_cache(maxsize=512)
def plan_for(
    name: str, links: tuple[Link, ...], dtype: str, channels: int, on_device: tuple[tuple[str, str], ...]
) -> Plan:
    return Plan(name, warm_start.program(links, dtype, channels, on_device))


@dataclass(frozen=True)
class Result:
    """An output as the caller sees it: a list of arrays, or one."""

    buffer: Buffer
    axes: str
    shapes: list[tuple[int, ...]]
    is_list: bool


class Call:
    """`arrays` describes the inputs and the params in memory; `arguments` holds the other params and the options."""

    def __init__(
        self,
        chain: Chain,
        arrays: Mapping[str, Description],
        arguments: Mapping[str, Any],
        layout: object,
        out_layout: object,
        assumed_type: tuple[str, int] | None = None,
    ) -> None:
        self.layout, self.out_layout = _layout("layout", layout), _layout("out_layout", out_layout)
        self.names = list(arrays)
        traits = {name: kinds_of(description) for name, description in arrays.items()}
        self.device = common_device(traits)
        frameworks = [each.framework for listed in traits.values() for each in listed]
        self.frameworks = list(dict.fromkeys(frameworks or [NUMPY]))
        in_memory = {name: traits[name][0] for name in arrays if name not in chain.inputs}
        links = chain.links({**arguments, **in_memory})
        source = self._source(chain, arrays[chain.inputs[0]], assumed_type)
        on_device = tuple((name, values.device_dtype(name, each)) for name, each in in_memory.items())
        self.plan = plan_for(chain.name, links, source.dtype, source.channels, on_device)
        self.program = self.plan.program
        self.images = {chain.inputs[0]: source}
        for name in chain.inputs[1:]:
            self.images[name] = self._later_input(self.program.buffers[name], arrays[name])
        self.lists = {name for name in chain.inputs if isinstance(arrays[name], Listed)}
        self._check_lists(chain)
        self.params = self._read_params(arguments, in_memory)
        self.count = self._sample_count()
        self.samples = 1 if self.count is None else self.count
        self.irregular = self.lists | {name for name, elements in self.params.items() if elements.ndim == 2}
        self.symbols = {key: value for name, each in self.images.items() for key, value in each.symbols(name).items()}
        self.evaluator = Evaluator(self.program.graph, Environment(self.symbols, self.params))
        self._check_conditions(chain.inputs)
        self.results = [self._result(self.program.buffers[name], source) for name in self.program.outputs]

    @classmethod
    def checked(
        cls,
        chain: Chain,
        arrays: Mapping[str, Description],
        arguments: Mapping[str, Any],
        layout: object,
        out_layout: object,
    ) -> "Call":
        """An empty list has no dtype or channel count, so it is given the first that the other arguments fit."""
        if arrays[chain.inputs[0]] != EMPTY_LIST:
            return cls(chain, arrays, arguments, layout, out_layout)
        refusals = []
        for pixel_type in pixel_types(chain.specs[0].definition.support) if chain.specs else [("uint8", 1)]:
            try:
                return cls(chain, arrays, arguments, layout, out_layout, pixel_type)
            except InvalidArgument as error:
                refusals.append(error)
        raise refusals[0]

    def size_of(self, buffer: Buffer) -> tuple[Array, Array]:
        height, width = self.evaluator.values([buffer.height, buffer.width])
        return np.asarray(height), np.asarray(width)

    def reports(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, nodes in self.program.reports.items():
            roots = list(nodes) if isinstance(nodes, tuple) else [nodes]
            for param in set(self.program.arguments_of(roots)) & self.program.params.keys() - self.params.keys():
                raise InvalidArgument(Code.PARAM_ON_DEVICE, f"the report `{name}` needs `{param}` on the host")
            items = np.stack(np.broadcast_arrays(*self.evaluator.values(roots)), axis=-1)
            value = items if isinstance(nodes, tuple) else items[..., 0]
            found[name] = value if items.ndim == 2 else value.tolist()
        return found

    def _source(self, chain: Chain, description: Description, assumed_type: tuple[str, int] | None) -> Images:
        if assumed_type:
            return empty_list(*assumed_type)
        source = read_images(description, chain.inputs[0], self.layout)
        if not chain.specs:
            return source
        spec = chain.specs[0]
        support = spec.definition.support
        layout = (self.layout or "HWC") if source.axes == "HW" else source.axes
        if isinstance(description, Listed) and layout not in support.layouts:
            layout = with_batch_axis(layout)
        refused = refusal(support, Cell(source.dtype, source.channels, layout))
        if refused is None:
            return source
        code, message = refused
        looks_planar = self.layout is None and source.axes != "HW" and np.isin(source.height, support.channels).all()
        if code is Code.UNSUPPORTED_CHANNELS and looks_planar:
            message += f'. If the channels come first, pass layout="{with_batch_axis("CHW", len(source.axes) == 4)}"'
        raise InvalidArgument(code, f"{spec.name}: {message}")

    def _later_input(self, buffer: Buffer, description: Description) -> Images:
        if description == EMPTY_LIST:
            return empty_list(buffer.dtype, buffer.channels)
        layout = self.layout if buffer.follows_layout else None
        if layout and not isinstance(description, Listed):
            layout = with_batch_axis(layout, len(Traits(*description).shape) > 3)
        images = read_images(description, buffer.name, layout)
        if (images.dtype, images.channels) != (buffer.dtype, buffer.channels):
            found, wanted = f"{images.dtype}x{images.channels}", f"{buffer.dtype}x{buffer.channels}"
            raise InvalidArgument(Code.INPUT_MISMATCH, f"`{buffer.name}` is {found}, and must be {wanted}")
        return images

    def _check_lists(self, chain: Chain) -> None:
        for spec in chain.specs if self.lists else ():
            if not spec.definition.support.varshape:
                raise InvalidArgument(Code.UNSUPPORTED_VARSHAPE, f"{spec.name} takes no lists of images; stack them")

    def _read_params(self, arguments: Mapping[str, Any], in_memory: Mapping[str, Traits]) -> dict[str, Array]:
        params = {}
        for name, slot in self.program.params.items():
            if name in in_memory:
                self.images[name] = values.device_param(slot, in_memory[name])
            else:
                params[name] = values.host_param(slot, arguments.get(name, slot.default))
        return params

    def _sample_count(self) -> int | None:
        counts = {name: each.count for name, each in self.images.items() if each.count is not None}
        counts |= {name: len(elements) for name, elements in self.params.items() if elements.ndim == 2}
        if len(set(counts.values())) > 1:
            listed = ", ".join(f"`{name}` has {count}" for name, count in counts.items())
            raise InvalidArgument(Code.BATCH_MISMATCH, f"the numbers of samples differ: {listed}")
        return next(iter(counts.values()), None)

    def _check_conditions(self, inputs: list[str]) -> None:
        program = self.program
        keeps_size = self.plan.keeps_size
        for name in inputs:
            if not keeps_size and self.samples and (self.images[name].height * self.images[name].width == 0).any():
                raise InvalidArgument(Code.BAD_SIZE, f"`{name}` has no pixels")
        for check, holds in zip(
            program.checks, self.evaluator.values([c.condition for c in program.checks]), strict=True
        ):
            if not holds.all():
                sample = int(np.argmin(holds)) if holds.ndim else None
                used = ", ".join(
                    self._shown(name, sample) for name in dict.fromkeys(program.arguments_of([check.condition]))
                )
                where = "" if sample is None else f"in sample {sample}, "
                raise InvalidArgument(check.code, f"{check.message} ({where}{used})" if used else check.message)

    def _shown(self, name: str, sample: int | None) -> str:
        if name in self.params:
            elements = self.params[name][sample] if self.params[name].ndim == 2 else self.params[name]
            return f"{name} = {elements.reshape(self.program.params[name].shape).tolist()!s:.80}"
        height, width = (
            size[sample] if size.ndim else size for size in (self.images[name].height, self.images[name].width)
        )
        return f"`{name}` is {height} high and {width} wide"

    def _result(self, buffer: Buffer, source: Images) -> Result:
        is_list = not self.irregular.isdisjoint(self.program.arguments_of([buffer.height, buffer.width]))
        has_batch_axis = self.count is not None and not is_list
        axes = self.out_layout or ("CHW" if is_planar(self.layout or "") else "HWC")
        if self.out_layout and has_batch_axis and not self.out_layout.startswith("N"):
            message = f'the result has {self.count} samples, so out_layout must be "{with_batch_axis(axes)}"'
            raise InvalidArgument(Code.UNSUPPORTED_LAYOUT, message)
        if is_list or has_batch_axis:
            axes = with_batch_axis(axes, has_batch_axis)
        if source.axes == "HW" and buffer.channels == 1 and not has_batch_axis and not self.out_layout:
            axes = "HW"
        heights, widths = (np.atleast_1d(size).tolist() for size in np.broadcast_arrays(*self.size_of(buffer)))
        sizes = (
            {"N": self.samples, "H": h, "W": w, "C": buffer.channels} for h, w in zip(heights, widths, strict=True)
        )
        shapes = [tuple(each[axis] for axis in axes) for each in sizes]
        if sum(map(math.prod, shapes)) > _MAX_ELEMENTS:
            raise InvalidArgument(Code.BAD_SIZE, f"a result of shape {max(shapes)} is larger than any memory")
        return Result(buffer, axes, shapes, is_list)


def common_device(traits: Mapping[str, list[Traits]]) -> int | None:
    places = {each.device: name for name, listed in traits.items() for each in listed}
    if len(places) > 1:
        listed = ", ".join(f"`{name}` is on {place_name(device)}" for device, name in places.items())
        raise InvalidArgument(Code.DEVICE_MISMATCH, f"the arrays must be in one place, but {listed}")
    return next(iter(places), None)


def place_name(device: int | None) -> str:
    return "the host" if device is None else f"GPU {device}"


def _layout(name: str, value: object) -> str | None:
    if value is None:
        return None
    if not isinstance(value, str) or value.upper() not in LAYOUTS:
        raise InvalidArgument(Code.UNSUPPORTED_LAYOUT, f"`{name}` cannot be {value!r}; use {', '.join(LAYOUTS)}")
    return value.upper()
