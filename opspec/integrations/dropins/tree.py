"""From a transform to its nodes. A class that is not listed is refused, even a subclass of one that is."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import accumulate
from typing import Any

import torch
from torchvision import transforms
from torchvision.transforms import v2

from opspec.errors import Code, InvalidArgument
from opspec.integrations.dropins import augment, colour, geometry
from opspec.integrations.dropins.flow import Flow, Node

_HOMES = ("torchvision.transforms.", "timm.data.transforms", "torch.nn.modules.")


def _in_turn(node: Node, flow: Flow) -> Flow:
    return reduce(Flow.through, node.children, flow)


def _random_choice(node: Node, flow: Flow) -> Flow:
    weights = node.transform.p or [1] * len(node.children)
    chance = flow.draws(node).uniform(0, sum(weights))
    choice = sum(chance >= each for each in accumulate(weights[:-1]))
    node.report(choice=choice)
    return flow.switch(node, choice, [partial(Flow.through, node=each) for each in node.children])


def _unless_mask(convert: Callable[[Node, Flow], Flow], node: Node, flow: Flow) -> Flow:
    return flow if flow.is_mask else convert(node, flow)


CONTAINERS: dict[str, Callable[[Node, Flow], Flow]] = {
    "Compose": _in_turn,
    "ImageClassification": _in_turn,
    "RandomApply": lambda node, flow: flow.sometimes(node, partial(_in_turn, node)),
    "RandomChoice": _random_choice,
    "Sequential": _in_turn,
}
_CONVERTERS: dict[str, Callable[[Node, Flow], Flow]] = {
    **CONTAINERS,
    **geometry.CONVERTERS,
    **augment.CONVERTERS,
    **{name: partial(_unless_mask, convert) for name, convert in colour.CONVERTERS.items()},
}


def tree_of(transform: Any) -> Node:
    counts: Counter[str] = Counter()

    def node_of(each: Any) -> Node:
        name = type(each).__name__
        if name not in _CONVERTERS or not type(each).__module__.startswith(_HOMES):
            title = getattr(each, "__name__", name)
            raise InvalidArgument(Code.BAD_STEP, f"{title} cannot be converted: {_advice(each)}")
        counts[name] += 1
        label, number = name if counts[name] == 1 else f"{name}_{counts[name]}", counts.total()
        return Node(
            each, label, number, _CONVERTERS[name], tuple(map(node_of, _parts(each) if name in CONTAINERS else ()))
        )

    return node_of(transform)


def _advice(unknown: Any) -> str:
    if isinstance(unknown, list | tuple):
        return "put the transforms in a Compose"
    if type(unknown).__module__.startswith("transformers."):
        return "use `opspec.from_huggingface`"
    return "call it before or after the drop-in. The manual's page on drop-ins lists the transforms that can"


def _parts(container: Any) -> list[Any]:
    if type(container).__name__ != "ImageClassification":
        return list(getattr(container, "transforms", container))
    return [
        transforms.Resize(container.resize_size, container.interpolation, antialias=container.antialias),
        transforms.CenterCrop(container.crop_size),
        v2.PILToTensor(),
        transforms.ConvertImageDtype(torch.float32),
        transforms.Normalize(container.mean, container.std),
    ]


def walk(node: Node) -> Iterator[Node]:
    yield node
    for child in node.children:
        yield from walk(child)
