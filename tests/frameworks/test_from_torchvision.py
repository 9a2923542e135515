"""The drop-in against the transforms themselves."""

import pickle
import random
import runpy

import numpy as np
import pytest
import torch
from skimage import data
from torchvision import models, transforms, tv_tensors
from torchvision.transforms import InterpolationMode as Mode
from torchvision.transforms import v2

import opspec
from frameworks.originals import original
from opspec.integrations.dropins import augment, colour, geometry, tree
from support import CUDA, ROOT, refusal

pytestmark = pytest.mark.filterwarnings("ignore:The transform `ToTensor", "ignore:.*passing through inputs")
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
PHOTO = torch.from_numpy(data.astronaut()).permute(2, 0, 1)
IMAGES = [
    PHOTO[:, 9 * n : 9 * n + 3 * (31 + 2 * n) : 3, 100 : 100 + 3 * (60 - 3 * n) : 3].contiguous() for n in range(12)
]


def makers(t, is_pillow):
    """For each transform that keeps an image of bytes, a way to make one with random settings."""

    def filters(rng):
        extra = [Mode.LANCZOS, Mode.BOX, Mode.HAMMING] if is_pillow else [Mode.LANCZOS] * (t is v2)
        mode = rng.choice([Mode.BILINEAR, Mode.BICUBIC, Mode.NEAREST, Mode.NEAREST_EXACT, *extra])
        return {
            "interpolation": mode,
            "antialias": is_pillow or t is not v2 or mode == Mode.LANCZOS or rng.random() < 0.6,
        }

    def warps(rng):
        modes = [Mode.NEAREST, *[Mode.BILINEAR] * (is_pillow or t is v2), *[Mode.BICUBIC] * is_pillow]
        return {"interpolation": rng.choice(modes), "fill": rng.choice([0, 77])}

    def padding(rng):
        return {
            "padding": rng.choice([2, (1, 3), (4, 0, 2, 1)]),
            "padding_mode": rng.choice(["constant", "edge", "reflect", "symmetric"]),
            "fill": 9,
        }

    return [
        lambda rng: t.Resize(rng.choice([40, (33, 47)]), **filters(rng)),
        lambda rng: t.Resize(36, max_size=45, **filters(rng)),
        lambda rng: t.CenterCrop(rng.choice([27, (35, 64)])),
        lambda rng: t.Pad(**padding(rng)),
        lambda rng: t.RandomCrop(24, **padding(rng)),
        lambda rng: t.RandomCrop((40, 44), pad_if_needed=True),
        lambda rng: t.RandomResizedCrop((28, 36), scale=(0.2, 1.3), **filters(rng)),
        lambda rng: t.RandomHorizontalFlip(),
        lambda rng: t.RandomVerticalFlip(0.7),
        lambda rng: t.RandomRotation(70, expand=rng.random() < 0.5, **warps(rng)),
        lambda rng: t.RandomAffine(
            20, (0.2, 0.1), (0.7, 1.4), (-9, 9, -5, 5), center=rng.choice([None, (7, 9)]), **warps(rng)
        ),
        lambda rng: t.RandomPerspective(0.4, 0.7, **warps(rng)),
        lambda rng: t.ColorJitter(0.4, 0.5, rng.choice([0, 0.6]), 0.2),
        lambda rng: t.Grayscale(3),
        lambda rng: t.RandomGrayscale(0.5),
        lambda rng: t.RandomInvert(),
        lambda rng: t.RandomPosterize(rng.randrange(1, 8)),
        lambda rng: t.RandomSolarize(rng.uniform(50, 200)),
        lambda rng: t.RandomAdjustSharpness(rng.uniform(0, 3)),
        lambda rng: t.RandomAutocontrast(),
        lambda rng: t.RandomEqualize(),
        lambda rng: t.RandomApply([t.RandomInvert(0.9), t.Resize((30, 30))]),
        lambda rng: t.RandomChoice([t.RandomVerticalFlip(1), t.Pad(3), t.ColorJitter(0.5)], p=[1, 2, 3]),
        lambda rng: t.RandAugment(magnitude=rng.randrange(31)),
        lambda rng: t.TrivialAugmentWide(interpolation=warps(rng)["interpolation"]),
        lambda rng: t.AutoAugment(rng.choice(list(t.AutoAugmentPolicy))),
    ]


def endings(t, is_pillow):
    erasing, normalize = t.RandomErasing(0.8, value=(0.1, 0.2, 0.3)), t.Normalize(MEAN, STD)
    ways = [[t.PILToTensor()] * (is_pillow or t is v2) + [t.ConvertImageDtype(torch.float32), normalize, erasing]]
    ways += [[t.ToTensor(), normalize, t.RandomHorizontalFlip()]] * is_pillow
    return ways + [
        [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), normalize],
        [v2.ToImage(), v2.RandomErasing(value=7)],
    ] * (t is v2)


def random_lists(t, is_pillow):
    rng = random.Random(f"{t is v2} {is_pillow}")
    steps, ends = [make(rng) for make in makers(t, is_pillow)], endings(t, is_pillow)
    rng.shuffle(steps)
    return [t.Compose(steps[first : first + 3] + ends[first // 3 % len(ends)]) for first in range(0, len(steps), 3)]


CASES = {
    f"{name}-{like}-{number}": (each, like)
    for name, t in (("v2", v2), ("v1", transforms))
    for like in ("tensor", "pil")
    for number, each in enumerate(random_lists(t, like == "pil"))
}


def drawn_for(fast, images, seed):
    found = fast.report(images, seed=seed)
    return [{name: each[place].tolist() for name, each in found.items()} for place in range(len(images))]


def plain(result):
    return (
        result.as_subclass(torch.Tensor).cpu()
        if isinstance(result, torch.Tensor)
        else v2.functional.pil_to_tensor(result)
    )


def test_the_random_lists_reach_every_transform():
    reached = {type(node.transform).__name__ for each, _ in CASES.values() for node in tree.walk(tree.tree_of(each))}
    elsewhere = {"GaussianBlur", "Identity", "MaybePILToTensor", "MaybeToTensor", "RGB", "ToPILImage", "ToPureTensor"}
    assert (
        reached
        >= {*geometry.CONVERTERS, *augment.CONVERTERS, *colour.CONVERTERS, "RandomApply", "RandomChoice"} - elsewhere
    )


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("case", CASES)
def test_random_lists_give_torchvisions_bits(case, device):
    transform, like = CASES[case]
    fast, images = opspec.from_torchvision(transform, like=like), [each.to(device) for each in IMAGES]
    results = fast(images, seed=3, backend="numpy" if device == "cpu" and not case.endswith("0") else None)
    for image, drawn, got in zip(IMAGES, drawn_for(fast, images, 3), results, strict=True):
        (wanted,) = original(transform, drawn, v2.functional.to_pil_image(image) if like == "pil" else image)
        assert torch.equal(plain(got), plain(wanted)), drawn


@pytest.mark.parametrize("number", range(4))
def test_masks_and_boxes_follow_the_image(number):
    rng = random.Random(number)
    steps = [make(rng) for make in makers(v2, False)[:13]][number::4]
    for step in (each for each in steps if hasattr(each, "padding_mode")):
        step.padding_mode = "constant"  # the original has no other for boxes
    transform = v2.Compose(
        [
            *steps,
            v2.RandomApply([v2.RandomHorizontalFlip(1)]),
            v2.ToDtype({tv_tensors.Mask: torch.int32, "others": None}),
        ]
    )
    targets = [
        {
            "masks": tv_tensors.Mask(image[: place % 4].long() // 40),
            "labels": tv_tensors.Mask(image[0] > 99),
            "boxes": tv_tensors.BoundingBoxes(
                [[2.0, 3, 20, 25], [9, 1, 22, 12]], format="XYXY", canvas_size=image.shape[1:]
            ),
            "name": place,
        }
        for place, image in enumerate(IMAGES)
    ]
    fast = opspec.from_torchvision(transform)
    _, moved = fast(IMAGES, targets, seed=number, backend="numpy")
    for target, drawn, got in zip(targets, drawn_for(fast, IMAGES, number), moved, strict=True):
        keys = ["labels", "boxes", *["masks"] * bool(len(target["masks"]))]
        for key, wanted in zip(keys, original(transform, drawn, *map(target.get, keys)), strict=True):
            assert (
                type(got[key]) is type(target[key]) and got[key].dtype == wanted.dtype and torch.equal(got[key], wanted)
            )
        assert got["name"] == target["name"] and got["masks"].shape == (len(target["masks"]), *got["labels"].shape)


def test_one_sample_keeps_its_structure():
    transform = v2.Compose([v2.RandomResizedCrop(16), v2.RandomHorizontalFlip()])
    sample = {"label": 3, "image": tv_tensors.Image(IMAGES[0]), "mask": tv_tensors.Mask(IMAGES[0][0])}
    fast = opspec.from_torchvision(transform)
    got = fast(sample, seed=1)
    image, mask = original(transform, fast.report(sample["image"], seed=1), sample["image"], sample["mask"])
    assert got["label"] == 3 and torch.equal(got["image"], image) and torch.equal(got["mask"], mask)
    assert isinstance(got["image"], tv_tensors.Image)


@pytest.mark.parametrize(
    ("transform", "share"),
    [
        (v2.GaussianBlur((5, 9)), 1e-3),
        (transforms.Resize((40, 25), antialias=False), 0.02),
        (transforms.RandomRotation(30, Mode.BILINEAR, fill=50), 1e-3),
    ],
)
def test_where_bits_cannot_be_kept_the_gap_is_one_level(transform, share):
    fast = opspec.from_torchvision(transform)
    pairs = zip(fast(IMAGES, seed=0), IMAGES, drawn_for(fast, IMAGES, 0), strict=True)
    gaps = torch.cat(
        [(got.int() - original(transform, drawn, image)[0]).abs().flatten() for got, image, drawn in pairs]
    )
    assert gaps.max() <= 1 and gaps.float().mean() < share


def test_the_draws_have_torchvisions_distributions():
    from scipy.stats import ks_2samp

    crop, erase = v2.RandomResizedCrop(8, scale=(0.3, 2.5)), v2.RandomErasing(1, scale=(0.1, 0.9))
    tilt, image = v2.RandomPerspective(p=1), IMAGES[0]
    torch.manual_seed(0)
    for transform, names in ((crop, None), (erase, "ijhw"), (tilt, None)):
        ours = opspec.from_torchvision(transform).report(image.expand(2000, -1, -1, -1), seed=0)
        theirs = [transform.make_params([image]) for _ in range(2000)]
        theirs = [each | {"h": 0, "w": 0, "i": None} if each.get("v", 0) is None else each for each in theirs]
        keys = [key for key in ours if not key.endswith(("applied", "endpoints"))]
        for key, name in list(zip(keys, names or [key.partition(".")[2] for key in keys], strict=True))[
            2 * bool(names) :
        ]:
            wanted = np.array([each[name] for each in theirs]).reshape(2000, -1)
            for got, column in zip(ours[key].reshape(2000, -1).T, wanted.T, strict=True):
                assert ks_2samp(got.round(4), column.round(4)).pvalue > 1e-3, key


def test_seeds_follow_torchs_generator_and_a_clip_shares_one_draw():
    transform, clip = v2.RandomCrop(9), IMAGES[0].expand(6, -1, -1, -1)
    fast = pickle.loads(pickle.dumps(opspec.from_torchvision(transform)))
    torch.manual_seed(1)
    first, second = fast(clip), fast(clip)
    torch.manual_seed(1)
    assert torch.equal(fast(clip), first) and not torch.equal(first, second) and not torch.equal(first[0], first[1])
    shared = opspec.from_torchvision(transform, per_sample=False)(clip)
    assert torch.equal(shared, shared[:1].expand_as(shared))


def test_random_erasing_fills_with_standard_noise():
    fast = opspec.from_torchvision(v2.RandomErasing(1, scale=(0.3, 0.3), value="random"))
    erased = fast(torch.full((8, 3, 60, 60), 9.0), seed=0)
    noise = erased[erased != 9]
    assert abs(len(noise) / erased.numel() - 0.3) < 0.02 and abs(noise.mean()) < 0.03 and abs(noise.std() - 1) < 0.03


def test_the_transforms_of_weights_and_of_timm():
    import timm.data

    presets = [models.ResNet50_Weights.DEFAULT.transforms(), models.EfficientNet_B0_Weights.DEFAULT.transforms()]
    evaluations = [
        timm.data.create_transform(224, crop_pct=0.9, interpolation="bicubic"),
        timm.data.create_transform(160, crop_mode="squash"),
    ]
    photo = PHOTO[:, :401, 40:].contiguous()
    picture = v2.functional.to_pil_image(photo)
    for transform in presets:
        assert torch.equal(opspec.from_torchvision(transform)(photo), transform(photo))
    for transform in presets + evaluations:
        assert torch.equal(opspec.from_torchvision(transform, like="pil")(photo), transform(picture))
        assert torch.equal(opspec.from_torchvision(transform)(picture), transform(picture))


@pytest.mark.parametrize(
    "steps",
    [
        [transforms.ToTensor(), transforms.Normalize([0.4], [0.3])],
        [transforms.ToPILImage(), transforms.Resize(20), transforms.ToTensor()],
        [v2.ToImage(), v2.RGB(), v2.Resize(20)],
    ],
)
def test_arrays_are_taken_where_the_original_takes_them(steps):
    transform, array = transforms.Compose(steps), PHOTO[:, :50, :70].permute(1, 2, 0).numpy()
    for image in (array, array[..., 0], array[..., ::-1]):
        assert torch.equal(opspec.from_torchvision(transform)(image), transform(image.copy()))
    assert "CHW tensor" in refusal(opspec.from_torchvision(v2.Resize(20)), array).message


def test_the_pipeline_inside_can_be_saved(tmp_path):
    fast = opspec.from_torchvision(v2.Compose([v2.Resize(20), v2.CenterCrop(16)]))
    assert "its `pipeline`" in refusal(opspec.save, fast, tmp_path / "small.yaml").message
    opspec.save(fast.pipeline, tmp_path / "small.yaml")
    assert torch.equal(opspec.load(tmp_path / "small.yaml")(PHOTO, layout="CHW"), fast(PHOTO))


class Mine(v2.Resize):
    pass


@pytest.mark.parametrize(
    ("transform", "words"),
    [
        (v2.Compose([v2.ToImage(), v2.ElasticTransform()]), "ElasticTransform"),
        (Mine(3), "Mine"),
        (v2.Compose([lambda image: image]), "<lambda>"),
        (v2.Resize(4, Mode.HAMMING), "hamming"),
        (v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.ColorJitter(0.1)]), "ColorJitter"),
        (v2.ToDtype(torch.float64), "float64"),
    ],
)
def test_what_cannot_be_converted_is_refused_by_name(transform, words):
    assert words in refusal(opspec.from_torchvision, transform).message


def test_the_training_example(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["train", "--steps", "2", "--batch", "8"])
    runpy.run_path(str(ROOT / "examples/train_classifier.py"), run_name="__main__")
    assert "loss" in capsys.readouterr().out
