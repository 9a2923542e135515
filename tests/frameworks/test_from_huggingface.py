"""The drop-in against the processors themselves, with each of their back ends."""

import re

import numpy as np
import PIL.Image
import pytest
import torch
import transformers
from skimage import data

import opspec
from support import CUDA, ROOT, refusal

PHOTOS = [data.astronaut(), data.chelsea(), data.coffee()[:97], data.rocket()[:, 200:311], data.chelsea()[:30, :41]]
PROCESSORS = [
    ("ViT", {}),
    ("ViT", {"resample": 0, "do_normalize": False, "size": {"height": 40, "width": 50}}),
    ("CLIP", {}),
    ("CLIP", {"size": {"shortest_edge": 75}, "crop_size": {"height": 90, "width": 64}}),
    ("Siglip", {}),
    ("Bit", {"size": {"shortest_edge": 256}}),
    ("ConvNext", {}),
    ("ConvNext", {"size": {"shortest_edge": 224}}),
    ("Segformer", {}),
    ("Detr", {}),
    ("RTDetr", {}),
    (
        "RTDetr",
        {"do_pad": True, "size": {"max_height": 90, "max_width": 120}, "pad_size": {"height": 96, "width": 128}},
    ),
    ("Sam", {}),
    ("Qwen2VL", {}),
    ("Qwen2VL", {"max_pixels": 60_000}),
]


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("suffix", ["", "Pil"])
@pytest.mark.parametrize(("family", "settings"), PROCESSORS)
def test_a_processor_gives_the_same_keys_and_bits(family, settings, suffix, device):
    processor = getattr(transformers, f"{family}ImageProcessor{suffix}")(**settings)
    pictures = list(map(PIL.Image.fromarray, PHOTOS))
    wanted = processor(pictures, return_tensors="pt")
    tensors = [torch.from_numpy(each).permute(2, 0, 1).to(device) for each in PHOTOS]
    got = opspec.from_huggingface(processor)(tensors)
    assert got.keys() == wanted.keys()
    for key, value in wanted.items():
        assert got[key].dtype == value.dtype and torch.equal(got[key].cpu(), value), key


def test_it_takes_what_the_processor_takes():
    processor = transformers.CLIPImageProcessor()
    fast, translucent = opspec.from_huggingface(processor), PIL.Image.fromarray(data.logo())
    for images in (
        translucent,
        PIL.Image.fromarray(data.camera()),
        PHOTOS[1],
        torch.from_numpy(PHOTOS[0]).permute(2, 0, 1)[None],
    ):
        assert torch.equal(fast(images)["pixel_values"], processor(images, return_tensors="pt")["pixel_values"])
    assert "do_resize" in refusal(fast, translucent, do_resize=False).message


@pytest.mark.parametrize("name", ["ViT", "Detr", "ConvNext", "CLIP"])
def test_grey_pictures_among_colour_ones(name):
    processor = getattr(transformers, f"{name}ImageProcessor")()
    fast, grey = opspec.from_huggingface(processor), data.camera()[:90, :120]
    assert torch.equal(fast(grey)["pixel_values"], fast(PIL.Image.fromarray(grey))["pixel_values"])
    assert refusal(fast, np.zeros((9, 9, 5), np.uint8)).code == "unsupported-channels"
    for images in (PIL.Image.fromarray(grey), [PIL.Image.fromarray(grey), PIL.Image.fromarray(PHOTOS[4])]):
        assert torch.equal(fast(images)["pixel_values"], processor(images, return_tensors="pt")["pixel_values"])


@pytest.mark.parametrize("suffix", ["", "Pil"])
def test_four_channels_are_converted_or_refused_as_the_processor_does(suffix):
    translucent = np.dstack([PHOTOS[4], PHOTOS[4][..., 0]])
    processor = getattr(transformers, f"CLIPImageProcessor{suffix}")()
    wanted = processor(translucent, return_tensors="pt")["pixel_values"]
    assert torch.equal(opspec.from_huggingface(processor)(translucent)["pixel_values"], wanted)
    assert (
        "convert it to RGB" in refusal(opspec.from_huggingface(transformers.ViTImageProcessor()), translucent).message
    )


def test_a_class_that_it_does_not_know_is_refused():
    class CLIPImageProcessor(transformers.CLIPImageProcessor):
        pass

    for processor in (CLIPImageProcessor(), transformers.BlipImageProcessor()):
        assert type(processor).__name__ in refusal(opspec.from_huggingface, processor).message


def test_the_manuals_examples():
    names = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/drop-ins.md").read_text(), re.DOTALL):
        exec(block, names)
    assert names["moved"].shape == (2, 224, 224) and names["tops"].shape == (2,)
