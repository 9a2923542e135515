"""`opspec.from_torchvision`. Needs torchvision."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import PIL.Image
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten
from torchvision import tv_tensors
from torchvision.transforms.v2.functional import pil_to_tensor

import opspec
from opspec.api.operators import Operator
from opspec.api.tracing.recording import Recording
from opspec.errors import Code, InvalidArgument, SpecError
from opspec.integrations.dropins import augment
from opspec.integrations.dropins.flow import Flow
from opspec.integrations.dropins.targets import POINTS, Call, Targets, stacked
from opspec.integrations.dropins.tree import CONTAINERS, tree_of, walk
from opspec.lang.lower import Link, sketch

_TAKE_ARRAYS = ("ToImage", "ToPILImage", "ToTensor")
_SPREAD = 0x9E3779B97F4A7C15  # so that the samples of successive seeds share none


def from_torchvision(
    transform: Any, *, like: Literal["tensor", "pil"] | None = None, per_sample: bool = True
) -> "DropIn":
    """A torchvision transform, v2 or classic, as one fused pipeline that gives the same bits.

    `like="pil"` gives what the transform does to a Pillow image, and is the default if it takes nothing else.
    With `per_sample=False` a batch shares one draw, as the frames of a clip must.
    """
    return DropIn(transform, like, per_sample)


class DropIn:
    """Call it on a planar image, a batch or a list, and then any masks, boxes or targets, as you would the original."""

    def __init__(self, transform: Any, like: str | None, per_sample: bool) -> None:
        if like not in (None, "tensor", "pil"):
            raise InvalidArgument(Code.BAD_OPTION, f'`like` cannot be {like!r}; use "tensor" or "pil"')
        self.transform, self.like, self.per_sample, self._root = transform, like, per_sample, tree_of(transform)
        self._kinds = {type(node.transform).__name__: node for node in walk(self._root)}
        self._is_random = any(name.startswith(("Rand", "Auto", "Trivial", "Color", "Gauss")) for name in self._kinds)
        self.pipeline = self._traced(is_pillow=like == "pil" or (like is None and self._needs_pillow()))
        self._try_out()

    def __repr__(self) -> str:
        return f"<opspec drop-in for {' -> '.join(self._kinds)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return DropIn, (self.transform, self.like, self.per_sample)

    def __call__(self, images: Any, /, *targets: Any, seed: Any = None, **keywords: Any) -> Any:
        """Without a `seed`, one is taken from torch's generator. `backend` and `stream` are as for any operator."""
        if isinstance(images, dict) or (isinstance(images, tuple) and not all(map(_is_plain_image, images))):
            return self._on_sample(images, seed, keywords)
        pipeline, planes, layout = self._prepared(images)
        seeds = self._seeds(seed, planes)
        result = pipeline(planes, layout=layout, **self._seeding(seeds), **keywords)
        batch = stacked(result) if isinstance(planes, list) else result
        first = images[0] if isinstance(images, list | tuple) and images else images
        is_wrapped = isinstance(first, tv_tensors.Image) or "ToImage" in self._kinds
        if is_wrapped and "ToPureTensor" not in self._kinds:
            batch = list(map(tv_tensors.Image, batch)) if isinstance(batch, list) else tv_tensors.Image(batch)
        if not targets:
            return batch

        def move_masks(masks: list[Any], own_seeds: Any) -> Any:
            return self._for_masks(masks, layout="CHW", **self._seeding(own_seeds), **keywords)

        report = partial(self._reported, pipeline, planes, layout, seeds)
        return batch, *map(Targets(self._root, Call(planes, seeds, result), move_masks, report).moved, targets)

    def report(self, images: Any, /, *, seed: Any) -> dict[str, Any]:
        """What a call with that seed draws, under names such as `RandomCrop.top`. A batch has an array of each."""
        pipeline, planes, layout = self._prepared(images)
        return self._reported(pipeline, planes, layout, self._seeds(seed, planes))

    def _needs_pillow(self) -> bool:
        names = {name for name, node in self._kinds.items() if node.is_classic}
        return not names.isdisjoint(("ToTensor", "PILToTensor", "MaybeToTensor")) and "ToPILImage" not in self._kinds

    def _traced(self, is_pillow: bool, is_mask: bool = False) -> Operator:
        root = self._root

        def transform(image: Any, seed: Any) -> Any:
            recording = Recording.current()
            assert recording
            recording.reports_draws = False
            as_pillow = is_pillow and image.dtype == np.uint8
            if as_pillow and image.channels not in (1, 3):
                message = f"a Pillow image's bits need 1 or 3 channels, not {image.channels}; a tensor must be CHW"
                raise InvalidArgument(Code.UNSUPPORTED_CHANNELS, message)
            return Flow(image, seed, as_pillow, is_mask).through(root).image

        def random_transform(image: Any, *, seed: opspec.Seed) -> Any:
            return transform(image, seed)

        def fixed_transform(image: Any) -> Any:
            return transform(image, 0)

        function: Callable[..., Any] = random_transform if self._is_random else fixed_transform
        return opspec.pipeline(function)

    @cached_property
    def _for_pillow(self) -> Operator:
        return self._traced(is_pillow=True)

    @cached_property
    def _for_masks(self) -> Operator:
        return self._traced(is_pillow=False, is_mask=True)

    def _try_out(self) -> None:
        """So that what cannot be converted is refused now."""
        errors = []
        for cell in (("uint8", 3), ("uint8", 1), ("float32", 3), ("float32", 1), ("uint8", 4), ("float32", 4)):
            try:
                sketch((Link(self.pipeline.specs[0]),), *cell)
                return
            except InvalidArgument as error:
                errors.append(error)
            except SpecError as error:
                errors.append(
                    InvalidArgument(Code.BAD_STEP, f"{self} cannot be converted: {error.diagnostics[0].message}")
                )
        raise errors[0]

    def _prepared(self, images: Any) -> tuple[Operator, Any, str]:
        if isinstance(images, list | tuple):
            is_plain = set(map(type, images)) <= {torch.Tensor}
            first, planes = next(iter(images), None), list(images if is_plain else map(self._planes, images))
        else:
            first, planes = images, self._planes(images)
        is_scaled_array = isinstance(first, np.ndarray) and self._opening.endswith("ToTensor")
        as_pillow = is_scaled_array or (isinstance(first, PIL.Image.Image) and self.like is None)
        return (
            self._for_pillow if as_pillow else self.pipeline,
            planes,
            "NCHW" if getattr(planes, "ndim", 3) == 4 else "CHW",
        )

    @cached_property
    def _opening(self) -> str:
        return next((name for name in self._kinds if name not in CONTAINERS), "")

    def _planes(self, image: Any) -> Any:
        if isinstance(image, PIL.Image.Image):
            if image.mode not in ("L", "RGB"):
                raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"a Pillow image must be RGB or L, not {image.mode}")
            return pil_to_tensor(image)
        if isinstance(image, np.ndarray) and self._opening in _TAKE_ARRAYS and image.ndim in (2, 3):
            return torch.from_numpy(np.require(np.atleast_3d(image), requirements=["C", "W"])).permute(2, 0, 1)
        if not isinstance(image, torch.Tensor) or isinstance(image, (tv_tensors.Mask, *POINTS)):
            kinds = f"a CHW tensor, a Pillow image, or an HWC array for {', '.join(_TAKE_ARRAYS)}"
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"expected {kinds}; not a {type(image).__name__}")
        return image.as_subclass(torch.Tensor) if isinstance(image, tv_tensors.TVTensor) else image

    def _seeds(self, seed: Any, planes: Any) -> Any:
        """One for each sample, so that a mask's planes can be given their image's."""
        if not self._is_random:
            return None
        seed = torch.randint(2**63 - 1, ()).item() if seed is None else seed
        if np.ndim(seed) if not isinstance(seed, torch.Tensor) else seed.ndim:
            return seed
        is_batch = isinstance(planes, list) or planes.ndim == 4
        if isinstance(seed, torch.Tensor) and seed.is_cuda:
            places = torch.arange(len(planes), device=seed.device) * self.per_sample if is_batch else 0
            return seed * (_SPREAD - 2**64) + places
        if isinstance(seed, bool | float):
            raise InvalidArgument(Code.PARAM_TYPE, f"`seed` must be an integer, not {seed!r}")
        first = np.uint64(int(seed) * _SPREAD % 2**64)
        return np.arange(len(planes), dtype=np.uint64) * np.uint64(self.per_sample) + first if is_batch else first

    @staticmethod
    def _seeding(seeds: Any) -> dict[str, Any]:
        return {} if seeds is None else {"seed": seeds}

    def _reported(self, pipeline: Operator, planes: Any, layout: str, seeds: Any) -> dict[str, Any]:
        found = pipeline.report(planes, layout=layout, **self._seeding(seeds))
        named = {name.replace("__", "."): value for name, value in found.items()}
        is_batch = isinstance(planes, list) or layout == "NCHW"
        for name, value in named.items():
            if is_batch and not isinstance(value, np.ndarray):
                named[name] = np.broadcast_to(value, (len(planes), *np.shape(value)))
        for node in (each for each in walk(self._root) if type(each.transform).__name__ in augment.CONVERTERS):
            operations = np.array(augment.operation_names(node))
            named |= {name: operations[value] for name, value in named.items() if name.startswith(f"{node.label}.op_")}
        return named

    def _on_sample(self, sample: Any, seed: Any, keywords: dict[str, Any]) -> Any:
        """A dict or a tuple, in which the image is found as torchvision finds it."""
        leaves, structure = tree_flatten(sample)
        marked = [place for place, each in enumerate(leaves) if isinstance(each, tv_tensors.Image | PIL.Image.Image)]
        places = marked or [place for place, each in enumerate(leaves) if _is_plain_image(each)][:1]
        if len(places) != 1:
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"a sample must hold one image, not {len(places)}")
        others = {place: each for place, each in enumerate(leaves) if place != places[0]}
        image, moved = self(leaves[places[0]], others, seed=seed, **keywords)
        return tree_unflatten([moved.get(place, image) for place in range(len(leaves))], structure)


def _is_plain_image(value: Any) -> bool:
    return (type(value) in (torch.Tensor, tv_tensors.Image) and value.ndim >= 2) or isinstance(value, PIL.Image.Image)
