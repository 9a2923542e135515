"""A row is cut exactly where its work changes, and between the cuts its loads follow a pattern."""

import numpy as np
import pytest

from opspec import ops
from support import assert_same, check_on_cpu, cpu_sources, image

LIMIT = "params: {limit: {type: int, min: -999, max: 999}}"
WIDTHS = (3, 8, 21, 70)
PATTERNED = {
    "a clamp inside the border": ("demosaic", 1, {}),
    "a mirrored start": ("pyr_up", 3, {}),
    "every other column": ("pyr_down", 3, {}),
    "a reach that the call gives": ("sep_filter2d", 3, {"across": [0.5, -1, 2, 0.25], "down": [1, 0.5]}),
    "planes by rows": ("rgb_to_yuv", 3, {"format": "nv12"}),
    "planes by rows and columns": ("rgb_to_yuv", 3, {"format": "i420"}),
}


def text_of(operator, source, **arguments):
    return "".join(cpu_sources(operator, source, **arguments))


@pytest.mark.parametrize(("name", "channels", "arguments"), PATTERNED.values(), ids=PATTERNED)
def test_no_gather_and_no_guess_at_where_guards_fail(name, channels, arguments):
    operator = getattr(ops, name)
    text = text_of(operator, image(4, 70, channels), **arguments)
    assert "gather" not in text
    assert "x + 512)" not in text
    for width in (4, 6, 18, 36, 70, 1100):
        check_on_cpu(operator, image(4, width, channels), **arguments)


@pytest.mark.parametrize(
    "position", ["3 * x + 1", "40 - 3 * x", "x // 3", "(50 - x) // 4", "-(x // 2) * 5", "(2 * x - 7) // 3 * -2"]
)
def test_a_run_never_hides_a_rectangle_between_its_ends(compile_spec, position):
    operator = compile_spec(f"out = src if limit <= {position} and {position} < limit + 7 else 7", LIMIT, channels=1)
    assert "run_1" in text_of(operator, image(1, 70, 1), limit=0)
    for limit in range(-45, 45):
        check_on_cpu(operator, image(1, 70, 1), limit=limit)


@pytest.mark.parametrize("border", ["reflect101", "constant"])
@pytest.mark.parametrize(
    "taps",
    [
        "src[y, x + i - limit] for i in range(2 * abs(limit) + 1)",
        "src[y, x + i] for i in range(abs(limit))",
        "src[y - i, x + round(i * limit / 3)] for i in range(1 + limit % 4)",
        "sum(src[y + j, x + i * j] for j in range(i, abs(limit) % 5)) for i in range(-limit % 3)",
    ],
)
def test_a_loop_that_reaches_as_far_as_the_call_says(compile_spec, border, taps):
    extra = f"{LIMIT}\ninputs: {{src: {{border: {border}, fill: 9}}}}\noutput: {{dtype: int32}}"
    operator = compile_spec(f"out = sum({taps})", extra, channels=3)
    assert "gather" not in text_of(operator, image(3, 70, 3), limit=0)
    for limit in (-31, -4, -1, 0, 2, 7, 19, 99):
        for width in WIDTHS:
            check_on_cpu(operator, image(3, width, 3), limit=limit)


@pytest.mark.parametrize("turns", [4095, 4096, 4097, 5000])
def test_a_loop_with_more_turns_than_the_prologue_takes(compile_spec, turns):
    semantics = "out = max(src[y, x + (9 if i == turns - 1 else 0)] for i in range(turns))"
    operator = compile_spec(semantics, "params: {turns: {type: int, min: 1}}", channels=1)
    check_on_cpu(operator, image(2, 24, 1), turns=turns)


def test_the_prologue_does_not_run_a_loop_that_the_call_leaves_out(compile_spec):
    window = "max(max(src[y + j, x + i + j] for i in range(-n, n + 1)) for j in range(-n, n + 1))"
    operator = compile_spec(f"out = {window} if n < 50 else src", "params: {n: {type: int, min: 0}}", channels=3)
    source = image(4, 64, 3)
    assert_same(operator(source, n=2**30, backend="cpu"), source)


def test_a_loop_over_elements_reads_the_whole_row(compile_spec):
    operator = compile_spec(
        "out = sum(src[y, x + trunc(i * 1.5)] for i in range(1 + limit % 4)) / 2", LIMIT, channels=3
    )
    ramp = np.repeat(np.arange(200, dtype=np.uint8), 3).reshape(1, 200, 3)
    assert operator(ramp, limit=2, backend="cpu")[0, 150].tolist() == [227] * 3


def test_a_clamp_that_keeps_a_product_small_stays(compile_spec):
    semantics = "column = min(x * 60000, src.width - 1)\nout = src[y, column] + (column * column >> 50)"
    check_on_cpu(compile_spec(semantics, channels=1), image(2, 70, 1))


def test_a_choice_between_an_argument_and_a_byte_is_made_in_bytes():
    levels = np.arange(256, dtype=np.uint8).reshape(1, 256, 1)
    assert "vec::" not in text_of(ops.threshold, levels, threshold=9, mode="trunc")
    for threshold in (-1e9, -1, 0, 99.5, 255, 256, 1e9):
        check_on_cpu(ops.threshold, levels, threshold=threshold, mode="trunc")
