"""A file comes in as the picture that it is, and transparency and labels survive `opspec run`."""

import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image

from opspec import ops
from support import assert_same, image, spec_text

COPY = "run", "flip", "--set", "horizontal=false"
PHOTO = image(6, 8, 3)
DEPTHS = ["uint8", "uint16", "float32"]


@pytest.fixture
def read(cli):
    def through_a_copy(path, *more):
        status, text = cli(*COPY, path, "-o", "out.npy", *more)
        assert status == 0, text
        return np.load("out.npy")

    return through_a_copy


def rows(*pixels, dtype="uint8"):
    return np.array([pixels], dtype)


def at_depth(bytes_, dtype):
    return (bytes_ * ({"uint8": 1, "uint16": 257, "float32": 1 / 255}[dtype] * 1.0)).astype(dtype)


def seen(path):
    return np.asarray(Image.open(path))


def write_png(path, depth, colour_type, row, **chunks):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    width = len(row) * 8 // depth // {0: 1, 2: 3, 4: 2}[colour_type]
    parts = {"IHDR": struct.pack(">IIBBBBB", width, 1, depth, colour_type, 0, 0, 0), **chunks}
    parts |= {"IDAT": zlib.compress(b"\0" + row), "IEND": b""}
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(kind.encode(), body) for kind, body in parts.items()))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "int16", "int32", "float16", "float32"])
@pytest.mark.parametrize(
    "settings",
    [
        {"photometric": "rgb", "planarconfig": "separate"},
        {"photometric": "minisblack", "planarconfig": "contig"},
        {"photometric": "minisblack", "planarconfig": "separate", "tile": (16, 16)},
        {"photometric": "rgb", "byteorder": ">", "compression": "zlib"},
        {"photometric": "rgb", "bigtiff": True, "compression": "lzw"},
    ],
    ids=str,
)
def test_a_tiff_comes_whole_however_it_is_stored(read, dtype, settings):
    stored = rows((1, 2, 3), (4, 5, 6), dtype=dtype)
    planar = settings.get("planarconfig") == "separate"
    tifffile.imwrite("in.tif", np.moveaxis(stored, 2, 0) if planar else stored, **settings)
    assert_same(read("in.tif"), stored)


@pytest.mark.parametrize("bands", [2, 4, 13])
def test_bands_are_not_taken_for_alpha(cli, tmp_path, bands):
    (tmp_path / "lift.yaml").write_text(spec_text("out = src + 1", "alpha: aside", channels=str(bands)))
    stored = image(3, 5, bands) // 2
    tifffile.imwrite("in.tif", stored, photometric="minisblack", planarconfig="contig")
    assert cli("run", "lift.yaml", "in.tif", "-o", "out.tif")[0] == 0
    assert_same(tifffile.imread("out.tif"), stored + 1)
    assert not any(tifffile.TiffFile("out.tif").pages.first.extrasamples)


def test_a_dtype_that_no_operator_takes_is_refused_by_name(cli):
    tifffile.imwrite("in.tif", rows(1, 3_000_000_000, dtype="uint32"))
    status, text = cli("run", "ConvertTo", "in.tif", "-o", "out.npy", "--set", "dtype=int32")
    assert (status, "uint32" in text) == (1, True)


@pytest.mark.parametrize("dtype", DEPTHS)
@pytest.mark.parametrize(
    ("stored", "settings", "meant"),
    [
        (rows(0, 51, 255), {"photometric": "miniswhite"}, rows(255, 204, 0)),
        (rows((51, 102)), {"photometric": "minisblack", "extrasamples": [2]}, rows((51, 51, 51, 102))),
        (rows((51, 102)), {"photometric": "miniswhite", "extrasamples": [2]}, rows((204, 204, 204, 102))),
        (rows((51, 0, 17, 51)), {"photometric": "rgb", "extrasamples": [1]}, rows((255, 0, 85, 51))),
        (rows((0, 255, 0, 51)), {"photometric": "separated"}, rows((204, 0, 204))),
    ],
)
def test_a_tiff_is_the_same_picture_at_every_depth(read, dtype, stored, settings, meant):
    tifffile.imwrite("in.tif", at_depth(stored, dtype), **settings)
    result = read("in.tif")
    assert result.dtype == dtype
    np.testing.assert_allclose(result, at_depth(meant, dtype), rtol=1e-6)


def test_tiffs_of_few_bits_and_other_colour_spaces(read):
    tifffile.imwrite("in.tif", rows(False, True, dtype="bool"), photometric="miniswhite")
    assert read("in.tif").tolist() == [[255, 0]]
    colours = np.zeros((3, 256), np.uint16)
    colours[:, 1] = 1000, 2000, 3000
    tifffile.imwrite("in.tif", rows(0, 1), photometric="palette", colormap=colours)
    assert read("in.tif").tolist() == [[[0, 0, 0], [1000, 2000, 3000]]]
    flat = np.full((16, 16, 3), (200, 100, 50), np.uint8)
    tifffile.imwrite("in.tif", flat, compression="jpeg")
    np.testing.assert_allclose(read("in.tif"), flat, atol=2)
    for mode in ("YCbCr", "LAB"):
        Image.fromarray(flat).convert(mode).save("in.tif")
        np.testing.assert_allclose(read("in.tif"), flat, atol=2)


def test_a_thumbnail_is_no_frame_and_a_cut_tiff_is_refused(cli, read):
    with tifffile.TiffWriter("in.tif") as writer:
        writer.write(PHOTO, metadata=None)
        writer.write(PHOTO[::2, ::2], subfiletype=1, metadata=None)
    assert_same(read("in.tif"), PHOTO)
    tifffile.imwrite("in.tif", image(64, 64, 3))
    Path("cut.tif").write_bytes(Path("in.tif").read_bytes()[:5000])
    assert cli(*COPY, "cut.tif", "-o", "out.png")[0] == 1


@pytest.mark.parametrize(
    ("depth", "colour_type", "row", "transparent", "meant"),
    [
        (2, 0, b"\x1b", b"\0\1", [[0, 0, 0, 255], [85, 85, 85, 0], [170, 170, 170, 255], [255] * 4]),
        (8, 0, b"\1\2", b"\0\2", [[1, 1, 1, 255], [2, 2, 2, 0]]),
        (16, 0, b"\1\2\1\3", b"\1\3", [[258, 258, 258, 65535], [259, 259, 259, 0]]),
        (16, 2, b"\1\2\1\3\1\4", b"\1\2\1\3\1\4", [[258, 259, 260, 0]]),
        (16, 4, b"\1\2\1\3", None, [[258, 258, 258, 259]]),
    ],
)
def test_a_png_is_the_same_picture_at_every_depth(read, depth, colour_type, row, transparent, meant):
    write_png("in.png", depth, colour_type, row, **({"tRNS": transparent} if transparent else {}))
    assert read("in.png").tolist() == [meant]


@pytest.mark.parametrize("name", ["in.gif", "in.webp", "in.avif"])
def test_an_animation_is_refused(cli, name):
    Image.fromarray(PHOTO).save(name, save_all=True, append_images=[Image.fromarray(~PHOTO)])
    status, text = cli(*COPY, name, "-o", "out")
    assert (status, "2 frames" in text) == (1, True)


def test_depth_is_never_cut_in_silence(cli, read):
    deep = image(6, 8, 3, dtype="uint16")
    Path("in.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, level=0))
    assert_same(read("in.jp2"), deep)
    Path("in.pgm").write_bytes(b"P5 8 6 65535\n" + deep[..., 0].astype(">u2").tobytes())
    assert_same(read("in.pgm"), deep[..., 0])
    Path("in.ppm").write_bytes(b"P6 8 6 65535\n" + deep.astype(">u2").tobytes())
    Path("in.avif").write_bytes(imagecodecs.avif_encode(deep >> 6, bitspersample=10))
    for name in ("in.ppm", "in.avif"):
        status, text = cli(*COPY, name, "-o", "out")
        assert (status, "more than 8 bits" in text) == (1, True)


def test_a_misnamed_file_is_read_or_named(cli, read):
    Image.fromarray(PHOTO).save("in.jpg", "PNG")
    assert_same(read("in.jpg"), PHOTO)
    Image.fromarray(PHOTO).save("in.png", "TIFF")
    assert "rename it to end in .tif" in cli(*COPY, "in.png", "-o", "out")[1]


def test_a_folder_takes_every_format(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.png", "b.webp", "c.bmp", ".d.png"):
        Image.fromarray(PHOTO).save(f"in/{name}", lossless=True)
    status, text = cli("run", "invert", "in", "-o", "out")
    assert (status, "3 of 3" in text, "1 skipped" in text) == (0, True, True)
    for name in "abc":
        assert_same(seen(f"out/{name}.png"), ~PHOTO)


@pytest.mark.parametrize("alpha", [255, 77])
@pytest.mark.parametrize(
    ("arguments", "colour"),
    [
        ("invert", [245, 235, 225]),
        ("solarize --set threshold=15", [10, 235, 225]),
        ("posterize --set bits=4", [0, 16, 16]),
        ("abs_diff --set b=in.png", [0, 0, 0]),
        ("bgr_to_gray", [18]),
    ],
)
def test_alpha_is_kept_aside(cli, arguments, colour, alpha):
    Image.fromarray(rows((10, 20, 30, alpha))).save("in.png")
    assert cli("run", *arguments.split(), "in.png", "-o", "out.png")[0] == 0
    assert seen("out.png").tolist() == [[[*colour, alpha]]]


def test_an_array_has_no_alpha(cli):
    np.save("in.npy", rows((10, 20, 30, 255)))
    cli("run", "invert", "in.npy", "-o", "out.npy")
    assert np.load("out.npy").tolist() == [[[245, 235, 225, 0]]]


def test_alpha_is_a_weight_as_in_pillow(cli):
    Image.fromarray(rows((255, 0, 0, 255), (0, 255, 0, 0))).save("in.png")
    cli("run", "ResizeAntialias", "in.png", "-o", "out.png", "--set=height=1", "--set=width=1")
    assert seen("out.png").tolist() == [[[255, 0, 0, 128]]]
    picture = Image.fromarray(image(31, 47, 4))
    picture.save("in.png")
    cli("run", "ResizeAntialias", "in.png", "-o", "out.png", "--set=height=9", "--set=width=20")
    assert_same(seen("out.png"), np.asarray(picture.resize((20, 9), Image.BILINEAR)))
    cli("run", "Resize", "in.png", "-o", "out.png", "--set=height=62", "--set=width=47", "--set=interpolation=nearest")
    assert_same(seen("out.png"), np.repeat(picture, 2, axis=0))


def test_an_opaque_picture_is_as_good_as_rgb(cli):
    photo = image(240, 300, 3)
    Image.fromarray(photo).convert("RGBA").save("in.png")
    assert cli("run", "ClassifierInput", "in.png", "-o", "out.npy")[0] == 0
    assert_same(np.load("out.npy"), ops.classifier_input(photo))
    assert cli("run", "invert", "in.png", "-o", "out.jpg")[0] == 0
    Image.fromarray(image(240, 300, 4)).save("in.png")
    for name, target in (("ClassifierInput", "out.npy"), ("invert", "out.jpg")):
        status, text = cli("run", name, "in.png", "-o", target)
        assert (status, "transparency" in text) == (1, True)


@pytest.mark.parametrize(("source", "target"), [("in.png", "out.png"), ("in.gif", "out.tif"), ("in.tif", "out.png")])
def test_labels_keep_their_palette(cli, source, target):
    mask, colours = Image.fromarray(rows(0, 1, 2)), [0, 0, 0, 128, 0, 0, 0, 128, 0]
    mask.putpalette(colours)
    mask.save(source)
    assert cli("run", "flip", source, "-o", target, "--palette", "keep")[0] == 0
    assert (seen(target).tolist(), Image.open(target).getpalette()[:9]) == ([[2, 1, 0]], colours)
    cli("run", "flip", source, "-o", target)
    assert seen(target).ravel().tolist() == [0, 128, 0, 128, 0, 0, 0, 0, 0]
    assert cli("run", "flip", source, "-o", "out.jpg", "--palette", "keep")[0] == 1


def test_labels_are_not_mixed_into_new_ones(cli):
    mask = Image.fromarray(rows(1, 200))
    mask.putpalette(list(range(256)) * 3)
    mask.save("in.png")
    resize = "run", "resize", "in.png", "-o", "out.png", "--palette", "keep", "--set", "height=1", "--set", "width=4"
    status, printed = cli(*resize)
    assert (status, "mixes its labels" in printed) == (1, True)
    assert cli(*resize, "--set", "interpolation=nearest")[0] == 0
    assert seen("out.png").tolist() == [[1, 1, 200, 200]]


def test_a_palettes_transparency_is_kept(cli, read):
    mask = Image.fromarray(rows(0, 1))
    mask.putpalette([1, 2, 3, 4, 5, 6])
    mask.save("in.png", transparency=1)
    assert cli("run", "flip", "in.png", "-o", "out.png", "--palette", "keep")[0] == 0
    assert read("out.png").tolist() == [[[4, 5, 6, 0], [1, 2, 3, 255]]]


def test_several_outputs_are_all_written_or_none(cli, tmp_path):
    Image.fromarray(PHOTO).save("in.png")
    (tmp_path / "two.yaml").write_text(
        spec_text("dark = src // 2\nunit = src / 255", "outputs: {dark: {}, unit: {dtype: float32}}", channels="3")
    )
    assert (cli("run", "two.yaml", "in.png", "-o", "out")[0], list(tmp_path.glob("out/*"))) == (1, [])
    assert cli("run", "two.yaml", "in.png", "-o", "out", "--type", "tif")[0] == 0
    assert_same(tifffile.imread("out/in.dark.tif"), PHOTO // 2)
    assert_same(tifffile.imread("out/in.unit.tif"), PHOTO / np.float32(255))
