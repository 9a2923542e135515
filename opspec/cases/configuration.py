"""A spec at one dtype, channel count and choice of options: one program, and one of its outputs."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from opspec.api.operators import Operator
from opspec.cases.one_output import OneOutput
from opspec.dtypes import Array
from opspec.errors import SpecError
from opspec.ir.evaluate import Environment, Evaluator, Watch, run_program, symbols_of
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.passes.costs import GPU_COSTS, Costs
from opspec.ir.program import PLACE, Buffer, Program, symbol_name
from opspec.lang.lower import Link, fits, link_of, lower
from opspec.spec.matrix import Options, cells, default_options, option_product, pixel_types, restriction
from opspec.spec.model import PixelType, Spec, Tolerance

_OTHER_INPUTS = ("uint8", 3), ("int64", 1), ("float32", 4)
_COMPARISONS = (Op.LESS, Op.LESS_EQUAL, Op.EQUAL)


@dataclass(frozen=True, eq=False)
class Configuration:
    spec: Spec
    options: Options
    dtype: str
    channels: int
    result: int = 0
    input_types: tuple[PixelType, ...] | None = None  # of the inputs that say `any`; by default, likely ones

    def __str__(self) -> str:
        later = (f"with-{dtype}x{count}" for dtype, count in self.input_types or ())
        options = (f"{key}={value}" for key, value in self.options.items())
        return ",".join(
            [f"{self.dtype}x{self.channels}", *options, *later, *[f"output{self.result + 1}"] * bool(self.result)]
        )

    @cached_property
    def links(self) -> tuple[Link, ...]:
        if self.input_types is None:
            return (link_of(self.spec, self.options, *self.pixel_type),)
        return (Link(self.spec, tuple(self.options.items()), input_types=self.input_types),)

    @cached_property
    def costs(self) -> Costs:
        """A GPU's, but with one way to each result: cases would otherwise have to reach every branch in both."""
        stages = lower(self.links, *self.pixel_type, (), GPU_COSTS).stages
        return replace(GPU_COSTS, follows_sizes=False) if any(each.follows_sizes for each in stages) else GPU_COSTS

    @cached_property
    def program(self) -> Program:
        return lower(self.links, *self.pixel_type, (), self.costs)

    @property
    def inputs(self) -> list[Buffer]:
        return list(map(self._buffer, self.spec.definition.inputs))

    @property
    def output(self) -> Buffer:
        return self._buffer(self.program.outputs[self.result])

    @property
    def outputs(self) -> list[Buffer]:
        return list(map(self._buffer, self.program.outputs))

    def _buffer(self, name: str) -> Buffer:
        buffer = self.program.buffers[name]
        return replace(buffer, channels=self.channels) if buffer.is_open else buffer

    @cached_property
    def operator(self) -> OneOutput:
        return OneOutput(Operator.of(self.spec), self.result)

    def with_other_inputs(self) -> list["Configuration"]:
        """Where later inputs say `any`, some more types of them."""
        count = len(self.spec.definition.open_inputs)
        others = (replace(self, input_types=(each,) * count) for each in _OTHER_INPUTS if count)
        return [each for each in others if each.links != self.links and fits(each.links[0], *self.pixel_type)]

    def for_each_output(self) -> list["Configuration"]:
        """If it cannot be lowered, itself alone."""
        with suppress(SpecError):
            count = len(self.program.outputs) if self.spec.definition.outputs else 1
            return [self, *(replace(self, result=place) for place in range(1, count))]
        return [self]

    @property
    def layouts(self) -> list[str]:
        own = (cell for cell in cells(self.spec.definition.support) if (cell.dtype, cell.channels) == self.pixel_type)
        return [cell.layout for cell in own]

    @property
    def pixel_type(self) -> tuple[str, int]:
        return self.dtype, self.channels

    @property
    def has_default_options(self) -> bool:
        return self.options == default_options(self.spec.definition, self.pixel_type)

    @property
    def is_refused(self) -> bool:
        """Whether `requires` rules out these options whatever the params and sizes."""
        return any(self.program.graph.constant(check.condition) == 0 for check in self.program.checks)

    @property
    def tolerances(self) -> list[Tolerance]:
        return [each for each in self.spec.definition.tolerances if each.applies(self.dtype, self.options)]

    @cached_property
    def values(self) -> list[int]:
        return [value for stage in self.program.stages for value in stage.values]

    @cached_property
    def constants(self) -> list[float]:
        """The constants that the semantics compute with, those in comparisons first."""
        graph = self.program.graph
        users = [graph.nodes[index] for index in graph.cone(self.values)]
        users = [node for node in users if node.op not in (Op.PICK, Op.PARAM)]
        ordered = sorted(users, key=lambda node: node.op not in _COMPARISONS)
        return self._constant_operands(ordered)

    @cached_property
    def compared_constants(self) -> list[float]:
        return self._constant_operands(self.program.graph.find(self.values, *_COMPARISONS))

    def _constant_operands(self, users: list[Node]) -> list[float]:
        found = (self.program.graph.constant(operand) for node in users for operand in node.operands)
        return list(dict.fromkeys(value for value in found if value is not None and math.isfinite(value)))

    def converted(self, params: dict[str, Any]) -> dict[str, Array]:
        """Each param's elements as the kernel sees them."""
        return {name: slot.elements(params.get(name, slot.default)) for name, slot in self.program.params.items()}

    def evaluate_batch(self, samples: Sequence[tuple[list[Array], dict[str, Any]]], share_params: bool) -> list[Array]:
        """Each sample's images and params. Where a result depends on its batch, this is what it means."""
        environments = [self._environment(*each) for each in samples]
        for place, environment in enumerate(environments):
            names = (name for name in self.program.graph.lone_values if not name.endswith((":height", ":width")))
            for name in names:
                own = place * share_params if name.startswith(PLACE) else len(samples)
                environment.symbols[name] = np.asarray(own)
            environment.batches = {name: [each.images[name] for each in environments] for name in environment.images}
        run_program(self.program, environments)
        return [each.images[self.output.name] for each in environments]

    def reference_arguments(self, params: dict[str, Any], as_typed: bool = False) -> dict[str, Any]:
        """`as_typed` leaves `float` params in double."""
        arguments: dict[str, Any] = dict(self.options)
        for name, elements in self.converted(params).items():
            slot = self.program.params[name]
            shape = slot.shape_of(params.get(name, slot.default))
            if as_typed and slot.kind == "float":
                elements = np.full(shape, params.get(name, slot.default), np.float64)
            arguments[name] = elements.reshape(shape).copy() if slot.shape else elements.item()
        return arguments

    def before_launch(self, images: list[Array], params: dict[str, Any], nodes: Sequence[NodeId]) -> list[Array]:
        """Values that depend on sizes and params alone."""
        return Evaluator(self.program.graph, self._environment(images, params)).values(nodes)

    def evaluate(
        self, images: list[Array], params: dict[str, Any], program: Program | None = None, watch: Watch | None = None
    ) -> Array:
        """Run the evaluator on one HWC image per input; on a variation of the program, if one is given."""
        environment = self._environment(images, params)
        run_program(program or self.program, [environment], watch)
        return environment.images[self.output.name]

    def _environment(self, images: list[Array], params: dict[str, Any]) -> Environment:
        named = dict(zip(self.spec.definition.inputs, images, strict=True))
        symbols = symbols_of({name: image.shape for name, image in named.items()})
        converted = self.converted(params)
        for name, slot in self.program.params.items():
            if slot.has_any_rows:
                symbols[symbol_name(name, "rows")] = np.asarray(converted[name].size // math.prod(slot.shape[1:]))
                named[name] = slot.as_image(converted[name])
        return Environment(symbols, converted, named)


def configurations(spec: Spec) -> list[Configuration]:
    """Every one, those at default options first."""
    types = pixel_types(spec.definition.support)
    everything = (Configuration(spec, options, *each) for options in option_product(spec.definition) for each in types)
    kept = (each for each in everything if not restriction(spec.definition.support, each.pixel_type, each.options))
    return sorted(kept, key=lambda each: not each.has_default_options)
