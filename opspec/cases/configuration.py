"""A spec at one dtype, channel count and choice of options: one program."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opspec.dtypes import Array
from opspec.ir.evaluate import Environment, Evaluator, Watch, run_program
from opspec.ir.nodes import Node, NodeId, Op
from opspec.ir.program import Buffer, Program, symbol_name
from opspec.lang.lower import Link, lower_spec
from opspec.spec.matrix import Options, cells, default_options, option_product, pixel_types
from opspec.spec.model import Spec, Tolerance

_COMPARISONS = (Op.LESS, Op.LESS_EQUAL, Op.EQUAL)


@dataclass(frozen=True, eq=False)
class Configuration:
    spec: Spec
    options: Options
    dtype: str
    channels: int

    def __str__(self) -> str:
        return ",".join([f"{self.dtype}x{self.channels}", *(f"{key}={value}" for key, value in self.options.items())])

    @property
    def links(self) -> tuple[Link, ...]:
        return (Link(self.spec, tuple(self.options.items())),)

    @cached_property
    def program(self) -> Program:
        return lower_spec(self.spec, self.options, self.dtype, self.channels)

    @property
    def inputs(self) -> list[Buffer]:
        return [self.program.buffers[name] for name in self.spec.definition.inputs]

    @property
    def output(self) -> Buffer:
        return self.program.buffers[self.program.outputs[0]]

    @property
    def layouts(self) -> list[str]:
        own = (cell for cell in cells(self.spec.definition.support) if (cell.dtype, cell.channels) == self.pixel_type)
        return [cell.layout for cell in own]

    @property
    def pixel_type(self) -> tuple[str, int]:
        return self.dtype, self.channels

    @property
    def has_default_options(self) -> bool:
        return self.options == default_options(self.spec.definition)

    @property
    def is_refused(self) -> bool:
        """Whether `requires` rules out these options whatever the params and sizes."""
        return any(self.program.graph.constant(check.condition) == 0 for check in self.program.checks)

    @property
    def tolerances(self) -> list[Tolerance]:
        return [each for each in self.spec.definition.tolerances if each.applies(self.dtype, self.options)]

    @property
    def backend_tolerances(self) -> list[Tolerance]:
        """How far a back end may lie from the evaluator."""
        return self.tolerances if self.is_inexact else []

    @cached_property
    def values(self) -> list[int]:
        return [value for stage in self.program.stages for value in stage.values]

    @cached_property
    def is_inexact(self) -> bool:
        """Whether a function with library-dependent last bits is taken of pixels or positions."""
        graph = self.program.graph
        return any(graph.nodes[i].op is Op.MATH and not graph.is_uniform(i) for i in graph.cone(self.values))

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

    def reference_arguments(self, params: dict[str, Any], as_typed: bool = False) -> dict[str, Any]:
        """`as_typed` leaves `float` params in double."""
        arguments: dict[str, Any] = dict(self.options)
        for name, elements in self.converted(params).items():
            slot = self.program.params[name]
            if as_typed and slot.kind == "float":
                elements = np.full(slot.shape, params.get(name, slot.default), np.float64)
            arguments[name] = elements.reshape(slot.shape).copy() if slot.shape else elements.item()
        return arguments

    def before_launch(self, images: list[Array], params: dict[str, Any], nodes: Sequence[NodeId]) -> list[Array]:
        """Values that depend on sizes and params alone."""
        return Evaluator(self.program.graph, self._environment(images, params)).values(nodes)

    def evaluate(
        self, images: list[Array], params: dict[str, Any], program: Program | None = None, watch: Watch | None = None
    ) -> Array:
        """Run the evaluator on one HWC image per input; on a variation of the program, if one is given."""
        environment = self._environment(images, params)
        run_program(program or self.program, environment, watch)
        return environment.images[self.output.name]

    def _environment(self, images: list[Array], params: dict[str, Any]) -> Environment:
        named = dict(zip(self.spec.definition.inputs, images, strict=True))
        symbols = {
            symbol_name(name, key): np.asarray(image.shape[axis])
            for name, image in named.items()
            for axis, key in enumerate(("height", "width"))
        }
        return Environment(symbols, self.converted(params), named)


def configurations(spec: Spec) -> list[Configuration]:
    """Every one, those at default options first."""
    types = pixel_types(spec.definition.support)
    return [Configuration(spec, options, *each) for options in option_product(spec.definition) for each in types]
