"""`opspec run` on the files that people have."""

import runpy
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from opspec import ops
from opspec.integrations.image_files import read_image, write_image
from support import ROOT, assert_same, image, spec_text

PHOTO = image(6, 8, 3)
COPY = "run", "flip", "--set", "horizontal=false"


def pixels(path):
    return np.load(path) if path.endswith(".npy") else np.asarray(Image.open(path))


def test_a_folder_is_mirrored_and_a_bad_file_is_reported_and_skipped(cli, tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    Image.fromarray(PHOTO).save("in/a.PNG")
    Image.fromarray(PHOTO[..., 0]).save("in/deep/b.tif")
    np.save("in/c.npy", PHOTO)
    (tmp_path / "in/cut.png").write_bytes((tmp_path / "in/a.PNG").read_bytes()[:80])
    (tmp_path / "in/notes.txt").write_text("not an image")
    (tmp_path / "loop.png").symlink_to("loop.png")
    status, text = cli("run", "Invert", "in", "missing.png", "loop.png", "-o", "in/out")
    assert (status, "3 of 6" in text) == (1, True)
    assert "1 skipped as hidden or no picture (notes.txt)" in text
    assert all(f"{name}.png: cannot read" in text for name in ("cut", "missing", "loop"))
    assert cli("run", "Invert", "in", "-o", "in/out")[0] == 2  # what is there now could be anybody's originals
    assert_same(pixels("in/out/a.PNG"), ~PHOTO)
    assert_same(pixels("in/out/deep/b.tif"), ~PHOTO[..., 0])
    assert_same(pixels("in/out/c.npy"), ~PHOTO)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_sixteen_bits_are_kept(cli, suffix, channels):
    deep = image(6, 8, channels, dtype="uint16")
    cv2.imwrite(f"in.{suffix}", deep[..., [2, 1, 0, 3][:channels]] if channels > 1 else deep)
    assert (
        cli(*COPY, f"in.{suffix}", "-o", f"copy.{suffix}")[0] == cli(*COPY, f"copy.{suffix}", "-o", "out.npy")[0] == 0
    )
    assert_same(np.atleast_3d(pixels("out.npy")), deep)


@pytest.mark.parametrize(("mode", "seen_as"), [("P", "RGB"), ("1", "L"), ("LA", "RGBA"), ("CMYK", "RGB")])
def test_other_modes_come_as_they_look(cli, mode, seen_as):
    picture = Image.fromarray(PHOTO).convert(mode)
    picture.save("in.tif")
    cli(*COPY, "in.tif", "-o", "out.npy")
    assert_same(pixels("out.npy"), np.asarray(picture.convert(seen_as)))


def test_exif_rotation_is_applied(cli):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(PHOTO).save("in.jpg", exif=exif)
    cli(*COPY, "in.jpg", "-o", "out.png")
    assert_same(pixels("out.png"), np.rot90(pixels("in.jpg"), -1))


@pytest.mark.parametrize("picture", [PHOTO, PHOTO[..., 0], image(6, 8, dtype="uint16"), image(6, 8, 4)])
def test_a_rotated_tiff_comes_upright(cli, picture):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(picture).save("in.tif", exif=exif)
    cli(*COPY, "in.tif", "-o", "out.npy")
    assert_same(pixels("out.npy"), np.rot90(picture, -1))


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "float32"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_every_tiff_that_is_written_reads_back(tmp_path, dtype, channels):
    written = image(6, 8, channels, dtype=dtype)
    write_image(tmp_path / "image.tif", written)
    assert_same(np.atleast_3d(read_image(tmp_path / "image.tif")), written)


@pytest.mark.parametrize("name", ["in.png", "in.tif"])
def test_frames_are_never_dropped(cli, name):
    Image.fromarray(PHOTO).save(name, save_all=True, append_images=[Image.fromarray(~PHOTO)])
    status, text = cli(*COPY, name, "-o", "out")
    assert (status, "2 frames" in text) == (1, True)


def test_each_spec_gets_the_channel_order_that_it_expects(cli):
    overlay = image(6, 8, 4, seed=1)
    Image.fromarray(PHOTO).save("in.png")
    Image.fromarray(overlay).save("logo.png")
    for name in ("RgbToGray", "BgrToGray"):
        cli("run", name, "in.png", "-o", "out.png")
        assert_same(pixels("out.png"), cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY))
    assert cli("run", "Compositor", "in.png", "-o", "out.png", "--set", "overlay=logo.png")[0] == 0
    assert_same(pixels("out.png"), ops.compositor(np.dstack([PHOTO, PHOTO[..., 0]]), overlay))


def test_a_spec_file_with_a_list_for_a_param(cli, tmp_path):
    (tmp_path / "tint.yaml").write_text(
        spec_text("out = src * gain", "params: {gain: {type: float, shape: [3]}}", channels="3")
    )
    Image.fromarray(PHOTO).save("in.png")
    assert cli("run", "tint.yaml", "in.png", "-o", "out", "--set", "gain=1,0,1e0", "--type", "npy")[0] == 0
    assert_same(pixels("out/in.npy"), PHOTO * np.uint8([1, 0, 1]))


def test_a_result_that_the_format_cannot_hold_is_not_written(cli, tmp_path):
    Image.fromarray(PHOTO).save("in.png")
    status, text = cli("run", "normalize", "in.png", "-o", "out.png")
    assert (status, "--type npy" in text, (tmp_path / "out.png").exists()) == (1, True, False)


@pytest.mark.parametrize(
    "arguments",
    [
        "invert a.png -o a.png",
        "invert a.png -o .",
        "invert . -o .",
        "invert a.png -o link.png",
        "invert a.png a.jpg -o one.png",
        "invert a.png a.jpg -o out --type png",
        "invert a.png -o out --set strength=2",
        "invert a.png -o out.webp",
        "invert a.png -o out.png --type npy",
        "resize a.png -o out --set height",
        "resize a.png -o out --set height=4",
        "add_weighted a.jpg -o out",
        "add_weighted a.jpg -o a.png --set b=a.png",
    ],
)
def test_bad_usage_writes_nothing_and_never_an_input(cli, tmp_path, arguments):
    for name in ("a.png", "a.jpg"):
        Image.fromarray(PHOTO).save(name)
    (tmp_path / "link.png").symlink_to("a.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cli("run", *arguments.split())[0] == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_demo_blends_only_where_the_overlay_is(tmp_path, monkeypatch):
    astronaut = pytest.importorskip("skimage.data").astronaut()
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "demo.png")])
    runpy.run_path(str(ROOT / "examples/composite_photo.py"), run_name="__main__")
    changed = (pixels(sys.argv[1])[..., :3] != astronaut).any(axis=2)
    assert changed[-90:].mean() > 0.99
    assert not changed[220:400].any()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("resize --set height=0 --set width=4", "`height` must be at least 1"),
        ("resize --set height=tall --set width=4", "`height` must be int values"),
        ("resize --set height=2.5 --set width=4", "`height` must be a whole number"),
        ("normalize --set mean=1,2,3,4,5,6,7", "give a scalar, (3,)"),
        ("normalize --set std=0", "requires min(std) > 0"),
    ],
)
def test_a_bad_value_is_reported_once_and_blamed_on_no_file(cli, arguments, complaint):
    for name in ("a.png", "b.png"):
        Image.fromarray(PHOTO).save(name)
    status, text = cli("run", *arguments.split(), "a.png", "b.png", "-o", "out")
    assert (status, text.count(complaint), ".png" in text) == (2, 1, False)


def test_a_value_that_suits_some_files_is_blamed_on_the_others(cli):
    Image.fromarray(PHOTO).save("colour.png")
    Image.fromarray(PHOTO[..., 0]).save("grey.png")
    status, text = cli("run", "normalize", "colour.png", "grey.png", "-o", "out", "--type=npy", "--set=mean=0,1,0")
    assert (status, "grey.png: `mean`" in text, "1 of 2" in text) == (1, True, True)
    Image.fromarray(PHOTO[:2]).save("low.png")
    status, text = cli("run", "center_crop", "colour.png", "low.png", "-o", "out", "--set=height=4", "--set=width=4")
    assert (status, "low.png: CenterCrop requires" in text, "1 of 2" in text) == (1, True, True)


def test_an_image_too_wide_for_its_format_is_reported_and_skipped(cli, tmp_path):
    np.save("wide.npy", np.zeros((1, 70_000, 3), np.uint8))
    np.save("small.npy", PHOTO)
    status, text = cli("run", "invert", "wide.npy", "small.npy", "-o", "out", "--type", "jpg")
    assert (status, "cannot hold an image of shape" in text) == (1, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["small.jpg"]
