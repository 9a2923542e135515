"""The GPU's cheaper instructions give the evaluator's bits, at every alignment."""

import re
from itertools import product

import numpy as np
import pytest

from opspec import ops
from support import ON_GPU_SCHEDULE, assert_same, image, run

# Semantics, and the function that its tiles must come to use.
CHOICES = {
    "weights of both signs": ("out = 300 * src[y, x - 1] - 7 * src[y + 1, x] + 65535 * src[y, x + 2] >> 16", "dot_"),
    "equal weights": ("out = sum(900 * (src[y + j, x] * 3 + src[y + j, x + 1] * 500) for j in (-1, 1)) >> 19", "dot_"),
    "two pixels at a computed column": (
        "at = x * 7 // 5\nout = (x % 9 * 100 * src[y, at] + 333 * src[y, at + 1]) >> 10",
        "dot_",
    ),
    "a constant beside shifted products": (
        "out = (src * -70001 >> 16) + (src[y, x + 1] * 90000 >> 16) + 9",
        "saturated",
    ),
    "floats that saturate": ("out = (f32(src) - 100) * 2.5 / (src[y, x + 1] % 3)", "saturated_bytes"),
    "a sum past 32 bits": (
        "out = sum(src[y, x + i] * ((x % 5 - 1) * 2000000 >> y % 9) for i in range(src.width)) >> 22",
        "saturating_shift",
    ),
    "a float cut short": ("out = trunc(min(src * 1.37, 255)) + floor(f32(src[y, x + 1]) * -0.3) // 2", "floored_bits"),
    "a quotient of bytes": ("out = 99 * (src - 100) * 0.5 / (src[y, x + 1] * 0.25 - 16)", "ordinary_quotient"),
    "a distance": ("out = abs(src - src[y + 1, x + 1] * 2)", "distance_between"),
    "a distance between pixels": ("out = src // 2 + sum(abs(src - src[y + 1, x + 1])) // 8", "byte_distance"),
    "a pixel or a fill": (
        "at = x * 7 // 5 - y\nout = src[y, at] if 0 <= at < src.width else [src.height % 256, 9, 255, 0][:channels]",
        "as_word",
    ),
    "bytes as doubles": ("out = f64(src) * 0.3 + (src[y, x + 1] - src) * f64(0.1)", "small_to_f64"),
    "a remainder by a size": ("out = src[y, (x + 3) % (src.width // 5)] + x % (src.height // 40)", "remainder_after"),
    "a clamp of doubles": ("out = clamp(f64(src) / (src[y, x + 1] % 4) - 3, 1.5, 200)", "double_at_most"),
    "regions that read other columns": ("out = src[y, 2 * x if x < src.width // 2 else x - y % 2]", "tile_1"),
    "two rows, enlarged": (
        "at = floor(y * (src.width / 200))\n"
        "out = (src[at, x] + src[at, x + 1]) * 0.25 + (src[at + 1, x] + src[at + 1, x + 1]) * (y % 4 / 16)",
        "strip(",
    ),
    "a long sum of bytes": (
        "out = sum(src[y, x + i] for i in (-4, -3, -3, -2, -1, 0, 1, 2, 5)) + 3 >> 3",
        "dot_of_four",
    ),
    "sums of bytes in a loop": (
        "out = sum(sum(src[y + j, x + i] for i in range(-4, 5)) for j in range(y % 3)) >> 4",
        "dot_of_four",
    ),
    "a sort": ("out = sorted(src[y + j, x + i] for j in (-1, 0, 1) for i in (-1, 0, 1))[3]", "excess_lanes"),
    "a float times a double": (
        "share = (max(src, src[y, x + 1]) - src) / max(src[y + 1, x], 1)\n"
        "out = trunc(f64(share) * 255) % 100 + floor(f64(src / 255 - 0.5) * 255)",
        "floored_product_bits",
    ),
    "a double clamped, then rounded": (
        "out = floor(clamp(f64(src) * 1.7 - 99.5, -2, 190)) + round(max(f64(src) - 7.5, 3.25)) % 9 + 2",
        "floor_of_number",
    ),
    "a rounded blend": ("out = round(src * 1.25 - src[y, x + 1] * 0.5)", "saturated_bytes"),
    "a shear": ("out = src[x - y, y] // 2 + src[x - y + 1, y + 1] // 2", "in_interval"),
}


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("name", CHOICES)
def test_a_cheaper_form_gives_the_same_bits(compile_spec, name, backend):
    semantics, function = CHOICES[name]
    operator = compile_spec(semantics)
    frame = image(37, 48, 3)
    assert function in operator.kernels(None, frame, backend="emulated")[-1].source
    for source in (frame, frame[:, 1:-2].copy(), image(37, 48, 1)):
        assert_same(run(operator, backend, source), operator(source, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(("channels", "dtype"), [(1, "uint8"), (3, "uint8"), (3, "uint16")])
def test_rows_longer_than_a_warp_are_stored_whole_at_each_misalignment(backend, channels, dtype):
    source = image(2, 9, 1103, channels, dtype=dtype)
    assert_same(run(ops.flip, backend, source), source[:, :, ::-1])


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_a_position_moved_by_an_argument_is_right_at_the_ends_of_32_bits(compile_spec, backend):
    semantics = "at = floor((x - 5) * scale * 0.5) // 2\nout = src[y + by, at + by] // 2 + src[y, at + by + 1] // 2"
    operator = compile_spec(semantics, "params: {by: {type: int}, scale: {type: float}}")
    frame = image(9, 40, 3)
    text = operator.kernels(None, frame, by=0, scale=1, backend="emulated")[0].source
    assert "clamped_distance" in text and "in_interval" in text and "replicate<i64>" not in text
    for by, scale in product([-(2**31), 1 - 2**31, -(2**30), -7, 0, 3, 39, 2**30 + 3, 2**31 - 1], [4, -3, 1e12]):
        wanted = operator(frame, by=by, scale=scale, backend="numpy")
        assert_same(run(operator, backend, frame, by=by, scale=scale), wanted)


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize(
    "semantics",
    [
        "out = [x, 7 * y, src, 200][src[y, x + 1, 0] // 32 - 2]",
        "at = clamp(src // 32 - 2, 0, 3)\nout = 9 if at == 3 else at",
        "at = max(min(src // 32 - 2, 3), 0)\nout = 9 if at == 3 else at",
        "at = clamp(src - 99, 0, src.width)\nout = 9 if at == src - 99 else 8 if at == src.width else at",
    ],
)
def test_a_clamp_from_zero_is_never_compared_for_equality(compile_spec, semantics, backend):
    operator, frame = compile_spec(semantics), image(9, 40, 3)
    for function in operator.kernels(None, frame, backend="emulated")[0].source.split("\n}\n"):
        clamps = re.findall(r"(\w+) = (?:clamp_from_zero\(|max_of<i32>\(\w+, 0\))", function)
        assert not [name for name in clamps if re.search(rf"\b{name} ==|== {name}\b", function)]
    assert_same(run(operator, backend, frame), operator(frame, backend="numpy"))


def test_a_loop_inside_the_image_needs_no_border(compile_spec):
    inside = compile_spec("out = max(src[y, i] for i in range(max(x - 1, 0), min(x + src.height, src.width)))")
    past = compile_spec("out = max(src[y, i] for i in range(max(x - 1, 0), x + src.height))")
    frame = image(4, 9, 1)
    texts = [each.kernels(None, frame, backend="emulated")[0].source for each in (inside, past)]
    assert ["replicate" in text for text in texts] == [False, True]
    wanted = [[frame[y, max(x - 1, 0) : x + 4].max(axis=0) for x in range(9)] for y in range(4)]
    assert_same(inside(frame), np.array(wanted))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_division_by_an_argument_is_exact_at_any_size(compile_spec, backend):
    extra = "params: {shift: {type: float}, divisor: {type: float}}\noutput: {dtype: '\"float32\"'}"
    operator = compile_spec("out = (src / 255 - shift) / divisor", extra, dtypes="int16")
    source = np.arange(-32768, 32768, dtype=np.int16).reshape(256, 256)
    text = operator.kernels(None, source, shift=0, divisor=1, backend="emulated")[0].source
    assert " / args" not in text[text.index("bool tile_") :]
    all_ones = float(np.nextafter(np.float32(2), np.float32(0)))
    divisors = [0.229, -3, all_ones, 2**-30, -(2**30), 0, 1e-38, 1e-45, 3e38]
    for shift, divisor in product([0, -0.0, 1, 0.485, 2**-30, 1e-44, -3e38], divisors):
        with np.errstate(all="ignore"):
            wanted = (source / np.float32(255) - np.float32(shift)) / np.float32(divisor)
        assert_same(run(operator, backend, source, shift=shift, divisor=divisor), wanted)


def test_a_wide_window_leaves_its_distances_unpacked():
    def source(ksize):
        arguments = {"ksize": ksize, "sigma_color": 50, "sigma_space": 3}
        return ops.bilateral_filter.kernels(None, image(20, 64, 3), backend="emulated", **arguments)[-1].source

    assert ["byte_distance(" in source(ksize) for ksize in (9, 11)] == [True, False]
