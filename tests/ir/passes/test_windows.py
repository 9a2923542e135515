"""Windows keep their bits however they are spelt, and wide ones are taken a row at a time."""

import os
import random

import pytest

from opspec import ops
from opspec.ir.nodes import Op
from support import COMPILED, assert_same, cpu_sources, image, run

TAPS = [
    "src[y + j, x + i]",
    "src[clamp(y + j, 0, src.height - 1), clamp(x + i, 0, src.width - 1)]",
    "src[max(y + j, 0), min(x + i, src.width - 1)]",
    "src[clamp(y + j, 1, src.height), clamp(x + i, 0, src.width - 2)]",
    "(7 if y + j < 0 or y + j >= src.height or x + i < 0 or x + i >= src.width else src[y + j, x + i])",
    "(src[y + j, x + i] if 0 <= y + j < src.height and 0 <= x + i < src.width else 0)",
    "(src[y + j, x + i] if 0 < y + j <= src.height and 0 <= x + i < src.width - 1 else 0)",
    "(src[y + j, x + i] if x + i < src.height and y + j >= 0 else 3)",
    "src[y + j, x + i] * (abs(i) + 1)",
    "src[y + j, x + i] * (j + 20)",
    "src[y + j, (x + i) & ~1]",
    "src[y + j, x + i][::-1]",
]
FORMS = [
    "{fold}({tap} for j in {down} for i in {across})",
    "{fold}({tap} for i in {across} for j in {down})",
    "{fold}({fold}({tap} for i in {across}) for j in {down})",
    "sum({fold}({tap} for i in {across}) for j in {down})",
]
RANGES = ["range(-1, 2)", "range(-4, 5)", "range(-2, 9)", "range(-17, 18)", "range(-r, r + 1)", "range(0, 1)"]
BORDERS = ["replicate", "reflect101", "constant", "wrap"]
RADIUS = "params: {r: {type: int, min: 0, max: 6, default: 2}}"


def random_window(seed):
    pick = random.Random(seed).choice
    window = pick(FORMS).format(
        fold=pick(["sum", "min", "max"]), tap=pick(TAPS), down=pick(RANGES), across=pick(RANGES)
    )
    dtype = pick(["uint8", "uint8", "int16", "float32"])
    result = "float32" if dtype == "float32" else "int32"
    extra = f"{RADIUS}\ninputs: {{src: {{border: {pick(BORDERS)}}}}}\noutput: {{dtype: {result}}}"
    return f"out = {window}", extra, dtype, pick([1, 3])


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_WINDOWS", 12))))
@pytest.mark.parametrize("backend", COMPILED)
def test_a_random_window_keeps_its_bits(compile_spec, as_written, backend, seed):
    semantics, extra, dtype, channels = random_window(seed)
    operator = compile_spec(semantics, extra, dtypes=dtype, channels=channels)
    for size, radius in (((27, 80), 5), ((2, 16), 0)):
        source = image(*size, channels, dtype=dtype)
        assert_same(run(operator, backend, source, r=radius), as_written(operator, source, r=radius))


def fetches(operator, **arguments):
    kernels = operator.kernels(None, image(64, 64, 3), backend="emulated", **arguments)
    return [(kernel.tile, kernel.source.count("fetch<")) for kernel in kernels]


@pytest.mark.parametrize(("tap", "border"), [(1, "replicate"), (5, "constant")])
@pytest.mark.parametrize("taps", ["range(-2, 3)", "range(-7, 8)"])
def test_a_flat_sum_with_its_own_border_is_scheduled_as_a_sum_of_rows(compile_spec, tap, border, taps):
    usual = FORMS[2].format(fold="sum", tap=TAPS[0], down=taps, across=taps)
    other = FORMS[0].format(fold="sum", tap=TAPS[tap], down=taps, across=taps)
    wanted = fetches(compile_spec(f"out = {usual} // 256", f"inputs: {{src: {{border: {border}}}}}"))
    assert fetches(compile_spec(f"out = {other} // 256")) == wanted


@pytest.mark.parametrize("backend", COMPILED)
def test_a_warps_own_tests_of_its_taps_are_borders(compile_spec, as_written, backend):
    semantics = """
        row, column = (7 * y + 2 * x) // 8 - 5, (7 * x - 2 * y) // 8 + 3
        taps = [[row + j, column + i] for j in (0, 1) for i in (0, 1)]
        total = sum(src[v, u] if 0 <= v < src.height and 0 <= u < src.width else 0 for v, u in taps)
        outside = sum(f32(v < 0 or v >= src.height or u < 0 or u >= src.width) for v, u in taps)
        out = total / (4.5 - outside)
    """
    operator, source = compile_spec(semantics), image(40, 64, 3)
    program = operator.check(source).plan.program
    assert not program.graph.find(program.stages[-1].values, Op.LESS, Op.LESS_EQUAL)
    assert_same(run(operator, backend, source), as_written(operator, source))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("rows", [6, 7, 8])
def test_the_cpu_stores_the_rows_of_a_window_from_seven(compile_spec, as_written, rows, dtype):
    line = "sum(src[y + j - 3, x + i] * (i + 3) for i in range(-2, 3))"
    operator = compile_spec(f"out = sum({line} * (j + 1) for j in range({rows})) / 600", dtypes=dtype, channels=3)
    for size in ((45, 80), (2, 3)):
        source = image(*size, 3, dtype=dtype)
        assert_same(run(operator, "cpu", source), as_written(operator, source))
    assert "".join(cpu_sources(operator, source)).count("void pixel(") == (1 if rows < 7 else 2)


@pytest.mark.parametrize("operator", [ops.box_blur, ops.erode], ids=["box_blur", "erode"])
def test_reads_grow_at_most_as_the_root_of_a_wide_windows_side(operator):
    program = operator.check(image(8, 8, 1), ksize=99).plan.program
    slid = {stage.band.table for stage in program.stages if stage.band and stage.band.extreme}
    assert sum(load.name not in slid for stage in program.stages for load in program.loads(stage)) <= 4 * 10


def test_a_flat_sum_of_floats_is_not_regrouped(compile_spec):
    flat = FORMS[0].format(fold="sum", tap=TAPS[0], down=RANGES[1], across=RANGES[1])
    operator = compile_spec(f"out = {flat}", dtypes="float32")
    assert len(operator.check(image(8, 8, 1, dtype="float32")).plan.stages) == 1
