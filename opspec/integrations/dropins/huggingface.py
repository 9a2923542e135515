"""`opspec.from_huggingface`. Needs transformers and torch."""

import math
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
import torch
from transformers import BatchFeature

import opspec
from opspec import ops
from opspec.errors import Code, InvalidArgument
from opspec.integrations.dropins.geometry import by_shorter_side

_FAMILIES = ("ViT", "CLIP", "Siglip", "Bit", "ConvNext", "Segformer", "Detr", "RTDetr", "Sam", "Qwen2VL")
_FILTERS: tuple[Any, ...] = ("nearest_exact", "lanczos", "linear", "cubic", "box", "hamming")
_CONVNEXT_SQUARES_FROM = 384
_ADVICE = {
    "str": "pass `AutoImageProcessor.from_pretrained(name)`",
    "TimmWrapperImageProcessor": "pass its `val_transforms` to `opspec.from_torchvision`",
}
_Size = tuple[Any, Any]


def from_huggingface(processor: Any) -> "ImageProcessor":
    """A Hugging Face image processor as one fused pipeline that gives the same bits, under the same keys."""
    return ImageProcessor(getattr(processor, "image_processor", processor))


class ImageProcessor:
    """It keeps the settings that the processor had when it was converted."""

    def __init__(self, processor: Any) -> None:
        self.processor, name = processor, type(processor).__name__
        self.family = name.removesuffix("Pil").removesuffix("ImageProcessor")
        if self.family not in _FAMILIES or not type(processor).__module__.startswith("transformers.models."):
            advice = _ADVICE.get(name, f"the image processors of {', '.join(_FAMILIES)} can")
            raise InvalidArgument(Code.BAD_STEP, f"{name} cannot be converted; {advice}")
        self._steps = steps = _Steps(self.family, processor)

        def process(image: Any, *, height: int = 1, width: int = 1) -> Any:
            """The size is that to pad to, if the processor pads."""
            return steps.process(image, height, width)

        self.pipeline = opspec.pipeline(process)
        try:
            self.pipeline.check(np.zeros((3, 28, 28), np.uint8), height=2**14, width=2**14, layout="CHW")
        except (InvalidArgument, opspec.SpecError) as error:
            if steps.means_fit(3):
                raise InvalidArgument(Code.BAD_STEP, f"{name} cannot be converted: {error}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return ImageProcessor, (self.processor,)

    def __call__(self, images: Any, *, return_tensors: str = "pt", device: Any = None, **others: Any) -> Any:
        """Takes uint8 tensors, arrays or Pillow images: one, a batch or a list. The result has torch tensors."""
        if return_tensors != "pt":
            raise InvalidArgument(Code.BAD_OPTION, f'`return_tensors` can only be "pt", not {return_tensors!r}')
        if name := next(iter(others), None):
            raise InvalidArgument(
                Code.UNKNOWN_ARGUMENT, f"a call takes no `{name}`; convert a processor that has that setting"
            )
        steps, planes = self._steps, self._planes(images, device)
        if self.family == "Qwen2VL":
            return BatchFeature(self._patches(list(planes)))
        sizes = [tuple(each.shape[-2:]) for each in planes] if steps.pads or self.family == "Sam" else []
        resized = [steps.final_size(*each) for each in sizes]
        height, width = steps.pad_size or np.max(resized or [(1, 1)], axis=0).tolist()
        pixels = self.pipeline(planes, height=height, width=width, layout="CHW" if isinstance(planes, list) else "NCHW")
        if isinstance(pixels, list):
            if len({each.shape for each in pixels}) > 1:
                raise InvalidArgument(
                    Code.BAD_SIZE, "the results differ in size, so they make no batch; crop or pad them"
                )
            pixels = torch.stack(pixels)
        data = {"pixel_values": pixels}
        if self.family == "Sam":
            data |= {"original_sizes": torch.tensor(sizes), "reshaped_input_sizes": torch.tensor(resized)}
        elif self.family.endswith("Detr") and steps.pads:
            rows, columns = torch.tensor(resized, device=pixels.device)[:, :, None, None].unbind(1)
            down, across = (torch.arange(side, device=pixels.device) for side in (height, width))
            data["pixel_mask"] = ((down[:, None] < rows) & (across < columns)).long()
        return BatchFeature(data)

    def _patches(self, planes: list[Any]) -> dict[str, Any]:
        """Each image writes its own rows of one tensor."""
        steps = self._steps
        grid = [[1, *(side // steps.patch for side in steps.resized_size(*each.shape[-2:]))] for each in planes]
        counts = [rows * columns for _, rows, columns in grid]
        pixels = planes[0].new_empty((sum(counts), len(planes[0]) * steps.copies * steps.patch**2), dtype=torch.float32)
        self.pipeline.into([each[None] for each in pixels.split(counts)], planes, layout="CHW")
        return {"pixel_values": pixels, "image_grid_thw": torch.tensor(grid)}

    def _planes(self, images: Any, device: Any) -> Any:
        if isinstance(images, list | tuple):
            if not images:
                raise InvalidArgument(Code.BAD_SIZE, "there are no images")
            return [plane for each in images for plane in self._planes(each, device)]
        if isinstance(images, PIL.Image.Image):
            images = self.processor.process_image(images, do_convert_rgb=self._steps.converts_to_rgb)
        elif not isinstance(images, np.ndarray | torch.Tensor):
            raise InvalidArgument(Code.UNSUPPORTED_ARRAY, f"expected an image, not a {type(images).__name__}")
        elif images.ndim > 2 and _has_channels_last(images):
            images = torch.as_tensor(images).movedim(-1, -3)
        planes = torch.as_tensor(images, device=device)
        if planes.dtype != torch.uint8:
            raise InvalidArgument(Code.UNSUPPORTED_DTYPE, f"the images must be uint8, not {planes.dtype}")
        return self._in_colour(planes[(None,) * (4 - planes.ndim)])

    def _in_colour(self, planes: Any) -> Any:
        """Grey becomes RGB by the processor's conversion, or as its three means broadcast."""
        steps, channels = self._steps, planes.shape[1]
        if channels == 1 and (steps.converts_to_rgb or not steps.means_fit(1)):
            planes = planes.expand(-1, 3, -1, -1)
        elif channels == 4 and steps.converts_to_rgb:
            convert = partial(self.processor.process_image, do_convert_rgb=True, input_data_format="channels_first")
            planes = torch.stack([torch.as_tensor(convert(each)) for each in planes.cpu()]).to(planes.device)
        if not steps.means_fit(planes.shape[1]):
            message = f"an image has {channels} channels, and the processor {len(steps.mean)} means; convert it to RGB"
            raise InvalidArgument(Code.UNSUPPORTED_CHANNELS, message)
        return planes


def _has_channels_last(images: Any) -> bool:
    """As the processors guess it: 1 or 3 channels before 4, and the first axis before the last."""
    for counts in ((1, 3), (4,)):
        if images.ndim <= 4 and (images.shape[-3] in counts or images.shape[-1] in counts):
            return images.shape[-3] not in counts
    raise InvalidArgument(Code.UNSUPPORTED_CHANNELS, f"{tuple(images.shape)} is no image of 1, 3 or 4 channels")


class _Steps:
    """A processor's settings. The sizes work on plain numbers and on traced ones."""

    def __init__(self, family: str, processor: Any) -> None:
        def setting(name: str, switch: str = "") -> Any:
            return getattr(processor, name, None) if not switch or getattr(processor, switch, None) else None

        def sides(size: Any) -> _Size | None:
            return (size["height"], size["width"]) if size else None

        self.family, self.is_pillow = family, getattr(processor, "backend", "") == "pil"
        size = setting("size", "do_resize")
        self.size = {key: value for key, value in dict(size).items() if value} if size else None
        self.filter = _FILTERS[2 if processor.resample is None else int(processor.resample)]
        self.crop = (
            sides(setting("crop_size", "do_center_crop"))
            if family not in ("Segformer", "Detr", "RTDetr", "Qwen2VL")
            else None
        )
        self.pads = bool(setting("do_pad")) and family not in ("ConvNext", "Segformer", "Qwen2VL")
        self.pad_size = sides(setting("pad_size")) if self.pads else None
        self.factor, self.crop_pct = setting("rescale_factor", "do_rescale"), setting("crop_pct")
        self.mean, self.std = setting("image_mean", "do_normalize"), setting("image_std", "do_normalize")
        self.converts_to_rgb = bool(setting("do_convert_rgb"))
        self.patch, self.merge, self.copies = map(setting, ("patch_size", "merge_size", "temporal_patch_size"))

    def means_fit(self, channels: int) -> bool:
        return self.mean is None or np.ndim(self.mean) == 0 or len(self.mean) == channels

    def process(self, image: Any, height: Any, width: Any) -> Any:
        if self.size:
            image = self._resized(image, *self.resized_size(image.height, image.width))
        for size in filter(None, (self._convnext_crop(), self.crop)):
            spare = image.height - size[0], image.width - size[1]
            top, left = (each // 2 if self.is_pillow else math.trunc(each / 2) for each in spare)
            image = ops.padded_crop(image, top=top, left=left, height=size[0], width=size[1])
        image = self._scaled(image)
        if self.family == "Qwen2VL":
            return ops.patchify(image, patch=self.patch, merge=self.merge, copies=self.copies)
        if not self.pads:
            return image
        opspec.require((image.height <= height) & (image.width <= width))
        return ops.padded_crop(image, top=0, left=0, height=height, width=width)

    def final_size(self, height: int, width: int) -> _Size:
        return self.crop or self.resized_size(height, width)

    def resized_size(self, height: Any, width: Any) -> _Size:
        size = self.size or {}
        shortest, longest = size.get("shortest_edge"), size.get("longest_edge")
        if not size:
            return height, width
        if self.family == "Qwen2VL":
            return self._in_patches(height, width, shortest, longest)
        if self.family == "Sam":
            scale = longest / opspec.max(height, width)
            return math.trunc(height * scale + 0.5), math.trunc(width * scale + 0.5)
        if self.family == "ConvNext":
            return (
                by_shorter_side(height, width, int(shortest / self.crop_pct))
                if self._convnext_crop()
                else (shortest, shortest)
            )
        if shortest:
            return _capped(height, width, shortest, longest) if longest else by_shorter_side(height, width, shortest)
        if "max_height" in size:
            scale = opspec.min(size["max_height"] / height, size["max_width"] / width)
            return math.trunc(height * scale), math.trunc(width * scale)
        if "height" not in size:
            raise InvalidArgument(Code.BAD_STEP, f"its `size` of {size} has no meaning")
        return size["height"], size["width"]

    def _convnext_crop(self) -> _Size | None:
        side = (self.size or {}).get("shortest_edge") if self.family == "ConvNext" else None
        return (side, side) if side and side < _CONVNEXT_SQUARES_FROM else None

    def _in_patches(self, height: Any, width: Any, least: Any, most: Any) -> _Size:
        unit = self.patch * self.merge
        opspec.require(opspec.max(height, width) <= 200 * opspec.min(height, width))
        area = 1.0 * unit**2 * round(height / unit) * round(width / unit)
        shrink, grow = np.sqrt(height * width / most), np.sqrt(least / (height * width))

        def side(old: Any) -> Any:
            smaller, larger = opspec.max(1, math.floor(old / shrink / unit)), math.ceil(old * grow / unit)
            return unit * opspec.where(area > most, smaller, opspec.where(area < least, larger, round(old / unit)))

        return side(height), side(width)

    def _resized(self, image: Any, height: Any, width: Any) -> Any:
        if self.filter == "nearest_exact":
            compat: Any = "opencv" if self.is_pillow else "torchvision"
            return ops.resize(image, height=height, width=width, interpolation=self.filter, compat=compat)
        compat = "pillow" if self.is_pillow else "torchvision"
        return ops.resize_antialias(image, height=height, width=width, interpolation=self.filter, compat=compat)

    def _scaled(self, image: Any) -> Any:
        mean, std, factor = self.mean, self.std, self.factor
        if factor is None:
            return (
                image
                if mean is None and self.family != "Qwen2VL"
                else ops.normalize(ops.convert_to(image), mean=mean or 0, std=std or 1)
            )
        if not self.is_pillow and mean is None:
            return ops.convert_to(image, scale=factor)
        if not self.is_pillow:
            mean, std = (np.float32(each) * np.float32(1 / factor) for each in (mean, std))
            return ops.normalize(ops.convert_to(image), mean=mean, std=std)
        levels = np.arange(256, dtype=np.float32)
        if not np.array_equal(np.float32(levels.astype(np.float64) * factor), levels / np.float32(1 / factor)):
            raise InvalidArgument(Code.BAD_STEP, f"no float32 division gives its `rescale_factor` of {factor}")
        image = ops.divide(ops.convert_to(image), value=1 / factor)
        return image if mean is None else ops.normalize(image, mean=mean, std=std)


def _capped(height: Any, width: Any, shortest: int, longest: int) -> _Size:
    """DETR's rule, which rounds the short side and truncates the long one."""
    short, long = opspec.min(height, width), opspec.max(height, width)
    exact = opspec.where(long / short * shortest > longest, longest * short / long, 1.0 * shortest)
    new_short = round(exact)
    new_long = opspec.where(short == new_short, long, math.trunc(exact * long / short))
    return opspec.where(width < height, new_long, new_short), opspec.where(width < height, new_short, new_long)
