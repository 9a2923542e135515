"""Masks, boxes and whatever else comes with the images of a drop-in's call."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch
from torch.utils._pytree import tree_flatten, tree_unflatten
from torchvision import tv_tensors

from opspec.errors import Code, InvalidArgument
from opspec.integrations.dropins import boxes, colour
from opspec.integrations.dropins.flow import Node
from opspec.integrations.dropins.tree import walk

POINTS = (tv_tensors.BoundingBoxes, tv_tensors.KeyPoints)


class Call(NamedTuple):
    planes: Any
    seeds: Any
    result: Any


class Targets:
    """What goes with the images of one call."""

    def __init__(
        self, root: Node, call: Call, move_masks: Callable[..., Any], report: Callable[[], dict[str, Any]]
    ) -> None:
        self.root, self.seeds, self.move_masks, self.report = root, call.seeds, move_masks, report
        self.is_batch = isinstance(call.planes, list) or call.planes.ndim == 4
        self.images, self.results = (list(each) if self.is_batch else [each] for each in (call.planes, call.result))

    def moved(self, target: Any) -> Any:
        if isinstance(target, dict):
            return {key: self.moved(each) for key, each in target.items()}
        if not self.is_batch:
            return self._by_sample([target])[0]
        if isinstance(target, tv_tensors.Mask | list | tuple):
            if len(target) != len(self.images):
                raise InvalidArgument(
                    Code.BATCH_MISMATCH, f"there are {len(self.images)} images and {len(target)} targets"
                )
            items = self._by_sample(list(map(tv_tensors.Mask, target) if isinstance(target, torch.Tensor) else target))
            masks = stacked(items) if all(isinstance(each, tv_tensors.Mask) for each in items) else items
            return masks if isinstance(masks, list) else tv_tensors.Mask(masks)
        if isinstance(target, POINTS):
            raise InvalidArgument(Code.BATCH_MISMATCH, "a batch takes a list of boxes, with an entry for each image")
        return target

    @cached_property
    def _drawn(self) -> list[dict[str, Any]]:
        found = self.report()
        if not self.is_batch:
            return [found]
        return [{name: each[place].tolist() for name, each in found.items()} for place in range(len(self.images))]

    def _by_sample(self, targets: list[Any]) -> list[Any]:
        flat = [tree_flatten(each) for each in targets]
        masks: dict[torch.dtype, list[tuple[int, int]]] = {}
        for sample, (leaves, _) in enumerate(flat):
            for place, leaf in enumerate(leaves):
                if isinstance(leaf, tv_tensors.Mask):
                    masks.setdefault(leaf.dtype, []).append((sample, place))
                elif isinstance(leaf, POINTS):
                    leaves[place] = boxes.follow(self.root, leaf, self._drawn[sample])
                elif isinstance(leaf, tv_tensors.Image | tv_tensors.Video | PIL.Image.Image):
                    raise InvalidArgument(
                        Code.UNSUPPORTED_ARRAY, "a target holds an image; pass a mask as `tv_tensors.Mask`"
                    )
        for places in masks.values():
            moved = self._masks([(sample, flat[sample][0][place]) for sample, place in places])
            for (sample, place), mask in zip(places, moved, strict=True):
                flat[sample][0][place] = mask
        return [tree_unflatten(*each) for each in flat]

    def _masks(self, masks: list[tuple[int, Any]]) -> list[Any]:
        """Each plane is a sample of its own, so masks of any number of objects share one call."""
        planes, owners = [], []
        for sample, mask in masks:
            if mask.shape[-2:] != self.images[sample].shape[-2:]:
                raise InvalidArgument(Code.INPUT_MISMATCH, f"mask {sample} differs in size from its image")
            own = mask.as_subclass(torch.Tensor).reshape(-1, 1, *mask.shape[-2:])
            planes += own
            owners += [sample] * len(own)
        seeds = self.seeds if self.seeds is None or not self.is_batch else _picked(self.seeds, owners)
        if seeds is not None and not self.is_batch:
            seeds = seeds.expand(len(planes)) if isinstance(seeds, torch.Tensor) else np.full(len(planes), seeds)
        moved = iter(self.move_masks(planes, seeds) if planes else ())
        converters = (node.transform for node in walk(self.root) if type(node.transform).__name__ == "ToDtype")
        dtype = [None, *filter(None, (colour.dtype_for(each, tv_tensors.Mask) for each in converters))][-1]
        results = []
        for sample, mask in masks:
            own, shape = [next(moved) for _ in range(mask.shape[:-2].numel())], self.results[sample].shape[-2:]
            whole = own[0] if len(own) == 1 else torch.stack(own) if own else mask.new_empty(0)
            results.append(tv_tensors.Mask(whole.reshape(*mask.shape[:-2], *shape), dtype=dtype))
        return results


def _picked(seeds: Any, places: list[int]) -> Any:
    return seeds[places] if isinstance(seeds, torch.Tensor) else np.asarray(seeds)[places]


def stacked(images: Any) -> Any:
    is_even = isinstance(images, list) and len({each.shape for each in images}) == 1
    return torch.stack(images) if is_even else images
