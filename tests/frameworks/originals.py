"""torchvision's own transforms, made to use the values that a drop-in reports in place of their draws."""

import torch
from torchvision import transforms, tv_tensors
from torchvision.transforms import autoaugment, v2

from opspec.integrations.dropins.tree import tree_of

JITTERS = ("brightness", "contrast", "saturation", "hue")


def original(transform, drawn, *inputs):
    """`drawn` is one sample's report."""
    return [_replay(tree_of(transform), drawn, each) for each in inputs]


def _replay(node, drawn, item):
    transform, kind = node.transform, type(node.transform).__name__
    own = {name.partition(".")[2]: value for name, value in drawn.items() if name.partition(".")[0] == node.label}
    is_image = not isinstance(item, tv_tensors.Mask | tv_tensors.BoundingBoxes)
    if kind == "ImageClassification":
        return transform(item)
    if not own.pop("applied", True):
        return item
    if node.children:
        for child in [node.children[own["choice"]]] if kind == "RandomChoice" else node.children:
            item = _replay(child, drawn, item)
        return item
    if "op_0" in own:
        return _operations(node, own, item)
    if kind == "RandomErasing":
        value = torch.tensor(transform.value, dtype=torch.float32).reshape(-1, 1, 1)
        return v2.functional.erase(item, *own.values(), value) if is_image else item
    functional = transforms.functional if node.is_classic else v2.functional
    if kind == "ColorJitter":
        for name in (JITTERS[each] for each in own.get("order", ()) if is_image):
            item = getattr(functional, f"adjust_{name}")(item, own[name])
        return item
    if not own:
        return _certain(transform)(item)
    return (
        _classic(transform, kind, own, item)
        if node.is_classic
        else transform.transform(item, _params(transform, kind, own))
    )


def _certain(transform):
    if not hasattr(transform, "p"):
        return transform
    certain = object.__new__(type(transform))
    certain.__dict__ |= transform.__dict__ | {"p": 1.0}
    return certain


def _params(transform, kind, own):
    if kind == "RandomCrop":
        return (
            own
            | dict(zip(("height", "width"), transform.size, strict=True))
            | {"needs_pad": any(own["padding"]), "needs_crop": True}
        )
    if kind == "RandomPerspective":
        return {"coefficients": own["coefficients"]}
    return {"sigma": [own["sigma"]] * 2} if kind == "GaussianBlur" else own


def _classic(transform, kind, own, image):
    functional, settings = (
        transforms.functional,
        {key: getattr(transform, key, None) for key in ("interpolation", "fill")},
    )
    if isinstance(image, torch.Tensor) and isinstance(settings["fill"], int | float):
        settings["fill"] = [float(settings["fill"])] * len(image)
    match kind:
        case "RandomResizedCrop":
            return functional.resized_crop(
                image, *own.values(), transform.size, transform.interpolation, transform.antialias
            )
        case "RandomCrop":
            padded = functional.pad(image, own["padding"], transform.fill, transform.padding_mode)
            return functional.crop(padded, own["top"], own["left"], *transform.size)
        case "RandomRotation":
            return functional.rotate(image, **own, expand=transform.expand, center=transform.center, **settings)
        case "RandomAffine":
            return functional.affine(image, **own, center=transform.center, **settings)
        case "RandomPerspective":
            width, height = functional.get_image_size(image)
            corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
            return functional.perspective(
                image, corners, [own["endpoints"][n : n + 2] for n in range(0, 8, 2)], **settings
            )
    return functional.gaussian_blur(image, transform.kernel_size, [own["sigma"]] * 2)


def _operations(node, own, image):
    transform = node.transform
    for turn in range(len(own) // 2):
        chosen = own[f"op_{turn}"], own[f"magnitude_{turn}"], transform.interpolation
        if node.is_classic:
            image = autoaugment._apply_op(image, *chosen, transform.fill)
        else:
            image = transform._apply_image_or_video_transform(image, *chosen, transform._fill)
    return image
