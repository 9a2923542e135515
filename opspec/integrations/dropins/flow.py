"""A transform as a tree of nodes, and the image that flows through them while they are traced."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from torchvision import tv_tensors

import opspec
from opspec.api.tracing.draws import Draws
from opspec.errors import Code, InvalidArgument

_DRAWS_OF_A_NODE = 2**10
_PILLOW_FILTERS = ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")


@dataclass(frozen=True)
class Node:
    """`label` starts the names of what it reports. `number` keeps its draws apart from those of the others."""

    transform: Any
    label: str
    number: int
    convert: Callable[["Node", "Flow"], "Flow"]
    children: tuple["Node", ...] = ()

    @property
    def is_classic(self) -> bool:
        return ".v2." not in type(self.transform).__module__

    @property
    def interpolation(self) -> str:
        mode = self.transform.interpolation
        return _PILLOW_FILTERS[mode] if isinstance(mode, int) else str(getattr(mode, "value", mode))

    def report(self, **values: Any) -> None:
        opspec.report(**{f"{self.label}__{name}": value for name, value in values.items()})

    def refusal(self, reason: str) -> InvalidArgument:
        return InvalidArgument(Code.BAD_STEP, f"{type(self.transform).__name__} cannot be converted: {reason}")


@dataclass(frozen=True)
class Flow:
    """A mask goes through in a trace of its own, and meets the same draws."""

    image: Any
    seed: Any
    is_pillow: bool
    is_mask: bool = False

    def of(self, image: Any) -> "Flow":
        return replace(self, image=image)

    def through(self, node: Node) -> "Flow":
        return node.convert(node, self)

    def draws(self, node: Node) -> Draws:
        return Draws(self.seed, node.number * _DRAWS_OF_A_NODE)

    def compat(self, node: Node) -> Any:
        return "pillow" if self.is_pillow else "torchvision_v1" if node.is_classic else "torchvision"

    def fill(self, node: Node) -> Any:
        """None where the transform has none."""
        fill = node.transform.fill
        if isinstance(fill, dict):
            kinds = (key for key in fill if isinstance(key, type) and issubclass(key, tv_tensors.Mask) == self.is_mask)
            is_pillows = {key: key.__module__.startswith("PIL") for key in kinds}
            fitting = [key for key, own in is_pillows.items() if own == self.is_pillow]
            fill = fill[fitting[0]] if fitting else fill.get("others")
        elif self.is_mask and node.is_classic:
            fill = 0
        if fill is None:
            return None
        values = list(fill) if isinstance(fill, list | tuple) else [fill]
        values = values if self.image.is_float else list(map(int, values))
        return values[0] if len(values) == 1 else values

    def switch(self, node: Node, index: Any, branches: list[Callable[["Flow"], "Flow"]]) -> "Flow":
        kinds = set()

        def traced(branch: Callable[[Flow], Flow]) -> Callable[[Any], Any]:
            def run(image: Any) -> Any:
                result = branch(self.of(image))
                kinds.add(result.is_pillow)
                return result.image

            return run

        image = opspec.switch(index, list(map(traced, branches)), self.image, sizes_differ=True)
        if len(kinds) > 1:
            raise node.refusal("it gives a tensor for some samples, and a Pillow image for others")
        return replace(self, image=image, is_pillow=kinds.pop())

    def sometimes(self, node: Node, change: Callable[["Flow"], "Flow"]) -> "Flow":
        return self.switch(node, self.coin(node), [lambda same: same, change])

    def coin(self, node: Node) -> Any:
        applied = Draws(self.seed, (node.number + 1) * _DRAWS_OF_A_NODE - 1).bernoulli(node.transform.p)
        node.report(applied=applied)
        return applied
