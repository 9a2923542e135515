"""Boxes and keypoints follow their image through torchvision's own functions, at the values that were drawn for it."""

from collections.abc import Mapping
from typing import Any

from torchvision.transforms import v2
from torchvision.transforms.v2 import functional

from opspec.integrations.dropins import augment
from opspec.integrations.dropins.flow import Node


def follow(node: Node, boxes: Any, drawn: Mapping[str, Any]) -> Any:
    """`drawn` is one sample's report."""
    transform, kind = node.transform, type(node.transform).__name__
    own = {name.partition(".")[2]: value for name, value in drawn.items() if name.partition(".")[0] == node.label}
    if kind in augment.CONVERTERS:
        raise node.refusal("like the original, it takes no boxes")
    if not own.pop("applied", True):
        return boxes
    for child in [node.children[own["choice"]]] if kind == "RandomChoice" else node.children:
        boxes = follow(child, boxes, drawn)
    match kind:
        case "Resize":
            return functional.resize(boxes, transform.size, max_size=transform.max_size)
        case "CenterCrop":
            return functional.center_crop(boxes, transform.size)
        case "Pad":
            return functional.pad(boxes, v2.Pad(transform.padding).padding)
        case "RandomCrop":
            boxes = functional.pad(boxes, own["padding"]) if any(own["padding"]) else boxes
            is_whole = tuple(boxes.canvas_size) == tuple(transform.size)
            return boxes if is_whole else functional.crop(boxes, own["top"], own["left"], *transform.size)
        case "RandomResizedCrop":
            return functional.resized_crop(boxes, **own, size=transform.size)
        case "RandomHorizontalFlip":
            return functional.horizontal_flip(boxes)
        case "RandomVerticalFlip":
            return functional.vertical_flip(boxes)
        case "RandomRotation":
            return functional.rotate(boxes, **own, expand=transform.expand, center=transform.center)
        case "RandomAffine":
            return functional.affine(boxes, **own, center=transform.center)
        case "RandomPerspective":
            return functional.perspective(boxes, None, None, coefficients=own["coefficients"])
        case "ToDtype":
            return transform(boxes)
    return boxes
