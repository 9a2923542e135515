"""RandAugment and its kin, which choose each sample's operations. The lists and magnitudes are the transform's own."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import opspec
from opspec import ops
from opspec.api.tracing.draws import Draws
from opspec.integrations.dropins.colour import tone
from opspec.integrations.dropins.flow import Flow, Node
from opspec.integrations.dropins.geometry import pivot_at, warp_settings

_WARPS = ("ShearX", "ShearY", "TranslateX", "TranslateY", "Rotate")
_SIDE = 331  # at which AutoAugment's magnitudes were found


def _space(node: Node, bins: int, side: int) -> dict[str, tuple[list[float], bool]]:
    """Each operation's magnitudes on a square image, and whether they take a sign."""
    transform = node.transform
    if not node.is_classic:
        found = {
            name: (make(bins, side, side), signed) for name, (make, signed) in transform._AUGMENTATION_SPACE.items()
        }
    elif type(transform).__name__ == "TrivialAugmentWide":
        found = transform._augmentation_space(bins)
    else:
        found = transform._augmentation_space(bins, (side, side))
    listed = {
        name: ([0.0] * bins if each is None or not each.ndim else each.tolist(), signed)
        for name, (each, signed) in found.items()
    }
    return {"Identity": ([0.0] * bins, False)} | listed


def operation_names(node: Node) -> list[str]:
    return list(_space(node, 2, _SIDE))


def _operate(node: Node, flow: Flow, draw: Draws, turn: int, operation: Any, level: Any, bins: int) -> Flow:
    space, small = _space(node, bins, _SIDE), _space(node, bins, 1)
    names, image = list(space), flow.image
    sides = {"TranslateX": image.width, "TranslateY": image.height}
    scales = [sides[name] / _SIDE if space[name] != small[name] else 1.0 for name in names]
    is_negative = draw.bernoulli() & opspec.take([signed for _, signed in space.values()], operation)
    levels = opspec.take([opspec.take(magnitudes, level) for magnitudes, _ in space.values()], operation)
    magnitude = levels * opspec.take(scales, operation) * opspec.where(is_negative, -1, 1)
    node.report(**{f"op_{turn}": operation, f"magnitude_{turn}": magnitude})

    def of(name: str) -> Any:
        return opspec.where(operation == names.index(name), magnitude, 0)

    def warp(own: Flow) -> Flow:
        shear = [np.rad2deg(np.arctan(of(name))) for name in _WARPS[:2]]
        is_sheared = (operation == names.index("ShearX")) | (operation == names.index("ShearY"))
        pivot = opspec.where(is_sheared, pivot_at((0, 0), own.image), [0, 0])
        moves = {"shear": shear, "translate": [math.trunc(of(name)) for name in _WARPS[2:4]], "pivot": pivot}
        angle = -of("Rotate") if node.is_classic else -(of("Rotate") % 360)
        return own.of(ops.affine(own.image, angle=angle, **moves, **warp_settings(node, own)))

    branches: dict[str, Callable[[Flow], Flow]] = {"Identity": lambda same: same, "warp": warp}
    if flow.is_pillow:  # whose rotation rounds its matrix
        branches["Rotate"] = lambda own: own.of(ops.rotate(own.image, angle=magnitude, **warp_settings(node, own)))
    values = {"Posterize": math.trunc(magnitude), "Solarize": magnitude * (1 if node.is_classic else 255)}
    for name in (each for each in names if each not in (*_WARPS, "Identity")):
        function = "saturation" if name == "Color" else name.lower()
        branches[name] = partial(tone, node, name=function, value=values.get(name, 1 + magnitude))
    places = [list(branches).index(name if name in branches else "warp") for name in names]
    return flow.switch(node, opspec.take(places, operation), list(branches.values()))


def _for_images(convert: Callable[[Node, Flow, Draws], Flow]) -> Callable[[Node, Flow], Flow]:
    def checked(node: Node, flow: Flow) -> Flow:
        if flow.is_mask:
            raise node.refusal("like the original, it takes no masks")
        return convert(node, flow, flow.draws(node))

    return checked


@_for_images
def rand_augment(node: Node, flow: Flow, draw: Draws) -> Flow:
    transform, count = node.transform, len(operation_names(node))
    for turn in range(transform.num_ops):
        flow = _operate(node, flow, draw, turn, draw.integers(count), transform.magnitude, transform.num_magnitude_bins)
    return flow


@_for_images
def trivial_augment(node: Node, flow: Flow, draw: Draws) -> Flow:
    bins = node.transform.num_magnitude_bins
    return _operate(node, flow, draw, 0, draw.integers(len(operation_names(node))), draw.integers(bins), bins)


@_for_images
def auto_augment(node: Node, flow: Flow, draw: Draws) -> Flow:
    policies = node.transform.policies if node.is_classic else node.transform._policies
    names, policy = operation_names(node), draw.integers(len(policies))
    for turn, steps in enumerate(zip(*policies, strict=True)):
        columns = (
            [names.index(name) for name, _, _ in steps],
            [p for _, p, _ in steps],
            [level or 0 for _, _, level in steps],
        )
        operation, chance, level = (opspec.take(each, policy) for each in columns)
        flow = _operate(node, flow, draw, turn, opspec.where(draw.bernoulli(chance), operation, 0), level, 10)
    return flow


CONVERTERS = {"AutoAugment": auto_augment, "RandAugment": rand_augment, "TrivialAugmentWide": trivial_augment}
