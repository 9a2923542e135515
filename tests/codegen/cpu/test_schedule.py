"""Each of the CPU's kinds of loop is chosen where it should be, and gives the evaluator's bits at every edge."""

import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

from opspec import ops
from opspec.codegen.kernel import PRELUDE_NAME, prelude
from support import assert_same, check_on_cpu, cpu_sources, image

TURN = {"matrix": [[0.9, 0.3, -4], [-0.3, 0.9, 5]], "height": 9, "width": 43}
# An operator, its input's dtype and channels, its arguments, and a word that only the intended kind of loop has.
CALLS = {
    "packed bytes": ("color_twist", "uint8", 3, {"matrix": np.linspace(-1, 2, 12).reshape(3, 4)}, "pack_bytes"),
    "shuffle alone": ("swap_red_blue", "uint8", 3, {}, "store_joined<12>"),
    "paired products": ("rgb_to_gray", "uint8", 4, {}, "vec::dot"),
    "tables": ("rgb_to_hsv", "uint8", 3, {}, "look_up"),
    "interleaved halves": ("convert_to", "float32", 3, {"dtype": "float16", "scale": [1, 2, 3]}, "store_halves"),
    "bytes translated": ("lut", "uint8", 3, {"table": np.arange(256) * 77 % 256}, "translate("),
    "narrow comparison": ("threshold", "uint8", 3, {"threshold": 99}, "OPSPEC_VECTORISE"),
    "backwards": ("flip", "int16", 3, {}, "load_halves"),
    "gathered bytes": ("resize", "uint8", 1, {"height": 7, "width": 4115}, "fill_columns"),
    "gathered pixels": ("resize", "uint8", 3, {"height": 5, "width": 29, "interpolation": "cubic"}, "fill_columns"),
    "gathered floats": ("resize", "float32", 3, {"height": 5, "width": 29}, "gather"),
    "gathered rows": ("warp_affine", "uint8", 3, TURN, "gather"),
    "rare borders": ("warp_affine", "uint16", 3, {**TURN, "border": "reflect"}, "by_reflect"),
    "ragged folds": ("resize_antialias", "uint8", 3, {"height": 3, "width": 19}, "add_i64"),
    "rectangle": ("padded_crop", "uint8", 3, {"top": -2, "left": -11, "height": 9, "width": 70}, "run_1"),
    "bands": ("letterbox", "uint8", 3, {"height": 4, "width": 90, "fill": [1, 2, 3]}, "run_1"),
    "masked rows": ("gaussian_blur", "uint8", 3, {"sigma": 1.2, "border": "constant"}, "element_"),
    "total": ("auto_contrast", "uint8", 3, {}, "totals"),
}
SIZES = [(1, 1), (2, 3), (3, 8), (7, 17), (6, 67)]


@pytest.mark.parametrize(("name", "dtype", "channels", "arguments", "word"), CALLS.values(), ids=CALLS)
def test_each_kind_of_loop_matches_the_evaluator(name, dtype, channels, arguments, word):
    operator, large = getattr(ops, name), image(9, 80, channels, dtype=dtype)
    assert word in "".join(cpu_sources(operator, large, **arguments))
    for height, width in SIZES:
        check_on_cpu(
            operator, image(height, width, channels, dtype=dtype, kind="wild" if width % 2 else "ties"), **arguments
        )
    check_on_cpu(operator, large[::-1, 3:70], **arguments)
    check_on_cpu(operator, image(channels, 5, 43, dtype=dtype), layout="CHW", **arguments)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("term", ["src[y, x + i]", "src[y + i, x]", "src[y, x // 2 + i] * (x % 5)"])
def test_long_and_short_turns_of_a_loop_meet_at_any_width(compile_spec, term, channels):
    semantics = f"out = sum({term} * (0.1 + 0.01 * i) for i in range(n))"
    extra = "inputs: {src: {border: reflect}}\nparams: {n: {type: int, min: 0, max: 999}}"
    operator = compile_spec(semantics, extra, channels=channels)
    assert "bool long_" in cpu_sources(operator, image(3, 90, channels), n=3)[-1]
    for width, turns in product([31, 32, 35, 43, 64, 107, 555, 4139], [0, 1, 4]):
        check_on_cpu(operator, image(3, width, channels), n=turns)


@pytest.mark.parametrize("width", [2, 6, 8, 14, 70])
def test_columns_shared_by_two_pixels_need_no_gather(width):
    frame = image(6, width, 1)
    assert "gather" not in cpu_sources(ops.nv12_to_rgb, frame)[0]
    check_on_cpu(ops.nv12_to_rgb, frame)


def test_a_pattern_holds_in_a_run_that_starts_at_any_column(compile_spec):
    operator = compile_spec("out = src[y, x // 2] if x >= left else 7", "params: {left: {type: int}}", channels=3)
    for left in range(-1, 7):
        check_on_cpu(operator, image(2, 45, 3), left=left)


@pytest.mark.parametrize("comparison", ["src < limit", "src <= limit", "src > limit", "src >= limit"])
def test_a_byte_compares_with_an_argument_beyond_its_range(compile_spec, comparison):
    operator = compile_spec(f"out = 9 if {comparison} else 0", "params: {limit: {type: int}}", channels=1)
    for limit in (-(2**31), -1, 0, 1, 254, 255, 256, 2**31 - 1):
        check_on_cpu(operator, np.arange(256, dtype=np.uint8).reshape(1, 256, 1), limit=limit)


@pytest.mark.parametrize(
    ("fold", "dtype"), [("sum", "float32"), ("sum", "int16"), ("max", "float32"), ("min", "uint8")]
)
def test_lanes_take_different_numbers_of_turns(compile_spec, fold, dtype):
    semantics = f"out = {fold}(src[y, at] for at in range(x // 2, x // 2 + x % 5 + {int(fold != 'sum')}))"
    operator, source = compile_spec(semantics, dtypes=dtype, channels=3), image(3, 37, 3, dtype=dtype, kind="wild")
    assert "vec::largest" in cpu_sources(operator, source)[0]
    check_on_cpu(operator, source)


@pytest.mark.parametrize("case", ["packed bytes", "shuffle alone", "bytes translated"])
def test_a_pointwise_loop_may_write_over_its_input(case):
    name, _, channels, arguments, _ = CALLS[case]
    operator, source = getattr(ops, name), image(5, 43, channels)
    wanted = operator(source, backend="numpy", **arguments)
    operator.into(source, source, backend="cpu", **arguments)
    assert_same(source, wanted)


@pytest.mark.parametrize("case", ["bytes translated", "gathered pixels", "ragged folds", "rectangle"])
def test_the_portable_loops_give_the_same_bits(monkeypatch, case):
    monkeypatch.setenv("OPSPEC_CXXFLAGS", "-U__AVX2__ -O1")
    name, dtype, channels, arguments, _ = CALLS[case]
    check_on_cpu(getattr(ops, name), image(5, 41, channels, dtype=dtype, kind="wild"), **arguments)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("tuning", [[], ["-march=native"]], ids=["portable", "native"])
def test_kernels_compile_without_warnings(compiler, tuning):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    parts = [prelude()]
    for name, dtype, channels, arguments, _ in CALLS.values():
        for source in cpu_sources(getattr(ops, name), image(9, 80, channels, dtype=dtype), **arguments):
            body = source.replace(f'#include "{PRELUDE_NAME}"', "").replace("ENTRY(", f"ENTRY(unit_{len(parts)}_")
            parts.append(f"namespace unit_{len(parts)} {{\n{body}}}")
    command = [compiler, "-std=c++17", "-Wall", "-Wextra", "-fsyntax-only", *tuning, "-x", "c++", "-"]
    assert subprocess.run(command, input="\n".join(parts), capture_output=True, text=True).stderr[:3000] == ""
