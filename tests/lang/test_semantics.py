"""What the language's constructs mean, on every back end."""

import math

import numpy as np
import pytest

import opspec
from support import BACKENDS, assert_same, image, refusal, row, run, spec_text

INF, NAN = math.inf, math.nan


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("semantics", "dtypes", "given", "wanted"),
    [
        ("out = src", ("float32", "uint8"), [0.5, 1.5, 2.5, NAN, INF, -INF, 300], [0, 2, 2, 0, 255, 0, 255]),
        ("out = src", ("float32", "int8"), [-0.5, -1.5, NAN, -200, 127.5], [0, -2, 0, -128, 127]),
        ("out = src", ("float32", "int32"), [3e9, -3e9, NAN, 16777218], [2**31 - 1, -(2**31), 0, 16777218]),
        ("out = src", ("float32", "float16"), [65519, 65520, 2**-25, 3 * 2**-25, 2049], [65504, INF, 0, 2**-23, 2048]),
        ("out = src * src - (1 + 2**-11)", ("float32",) * 2, [1 + 2**-12], [0]),
        ("out = fma(src, src, -(1 + 2**-11))", ("float32",) * 2, [1 + 2**-12], [2**-24]),
        ("out = src * 2", ("float32",) * 2, [1e-40], [np.float32(1e-40) * 2]),
        ("out = min(src, 0.0)", ("float32",) * 2, [-0.0, 0.0, NAN, 1], [-0.0, 0.0, 0.0, 0.0]),
        ("out = max(f64(src), -0.0)", ("float32",) * 2, [-0.0, 0.0, NAN, -1], [-0.0, 0.0, -0.0, -0.0]),
        ("out = sorted([src, 1, -0.0])[2]", ("float32",) * 2, [NAN, 5, -1], [NAN, 5, 1]),
        ("out = src - floor(src)", ("float32",) * 2, [-0.25, 1e10, INF, NAN], [0.75, 0, 0, 0]),
        ("out = floor(f64(src))", ("float32", "int32"), [-0.5, NAN, 1e20], [-1, 0, 2**31 - 1]),
        ("out = 7 // src", ("int16",) * 2, [2, -2, 0], [3, -4, 0]),
        ("out = -7 % src", ("int16",) * 2, [3, -3, 0, -1], [2, -1, 0, 0]),
        ("out = src // -1 + src % -1", ("int32",) * 2, [-(2**31), 5], [2**31 - 1, -5]),
        ("out = -1000 >> src", ("int16",) * 2, [-5, 3, 40, 900], [-1000, -125, -1, -1]),
        ("out = src * src // 2**31", ("int32",) * 2, [2**31 - 1, -(2**30)], [2**31 - 2, 2**29]),
        ("out = f64(src) / 3 * 3 == src", ("int32", "uint8"), [2**30 + 1], [1]),
        ("out = src * (0.1 + 0.2)", ("uint8", "float32"), [1], [0.1 + 0.2]),
        ("out = [10, 20, 40, 80, 7][src - 1]", ("uint8",) * 2, [0, 3, 200], [10, 40, 7]),
        ("out = (src and 5) + (src or 9) + (not src)", ("uint8",) * 2, [0, 2], [10, 7]),
        ("out = 1 < src <= 3", ("uint8",) * 2, [1, 2, 3, 4], [0, 1, 1, 0]),
        ("x = 0\nout = src + src[y, x]", ("uint8",) * 2, [1, 20], [2, 21]),
        ("max = 3\nout = max(src, max)", ("uint8",) * 2, [1, 20], [3, 20]),
        ("a, *b = [src[0], 2, 3]\nout = a + sum(b) + out.max // 255", ("uint8",) * 2, [1], [7]),
        ("if src < 2:\n  a = 1\nelif src < 4:\n  a = 2\nelse:\n  a = 3\nout = a", ("uint8",) * 2, [0, 3, 9], [1, 2, 3]),
        (
            "def f(v):\n  for i in range(3):\n    if v == i:\n      return 10 * i\n  return 99\nout = f(src[0])",
            ("uint8",) * 2,
            [0, 2, 7],
            [0, 20, 99],
        ),
        ("out = sum(src[y, i] for i in range(x + 1))", ("uint8",) * 2, [1, 2, 3, 4], [1, 3, 6, 10]),
        ("out = sum(i for i in range(src[0], 0, -2) if i != 3)", ("uint8",) * 2, [0, 4, 5], [0, 6, 6]),
        ("out = any(src[y, i][0] > 5 for i in range(x))", ("uint8",) * 2, [1, 9, 1], [0, 0, 1]),
        (
            "s = 0\nfor i in range(x % 9 + 1):\n  for j in range(i):\n    if j != 1:\n      s += src[y, j]\nout = s",
            ("uint8",) * 2,
            [1, 10, 100, 0],
            [0, 1, 2, 103],
        ),
        ("out = min(abs(d) for d in range(-2, 3) if src[y, x + d][0])", ("uint8",) * 2, [0, 0, 9, 0], [2, 1, 0, 1]),
        (
            "b = 99\nfor d in range(x % 4):\n  if src[y, d]:\n    b = min(b, d)\nout = b",
            ("uint8",) * 2,
            [0, 9, 0],
            [99, 99, 1],
        ),
        (
            "s = 0\nfor i in range(x):\n  if src[y, i]:\n    s = s + 100 + 1\n  else:\n    s = s + 10 + 1\nout = s",
            ("uint8",) * 2,
            [0, 9, 0],
            [0, 11, 112],
        ),
        ("out = histogram(src, 3)[x]", ("uint8",) * 2, [2, 0, 2, 9], [1, 0, 2, 2]),
        ("out = [minimum(src), maximum(src)][x]", ("float32",) * 2, [NAN, -2.5, 7], [-2.5, 7, 7]),
        ("out = minimum(src)", ("float32",) * 2, [NAN, NAN], [NAN, NAN]),
        ("out = total(src, grid=[1, 2])[0, x // 2] + minimum(src)", ("int16",) * 2, [1, -5, 7], [-9, -9, 9]),
        (
            "@cumulative(src.width)\ndef s(i):\n  return src[0, i]\nout = s[x] + s[-1]",
            ("uint8",) * 2,
            [1, 2, 3],
            [7, 9, 12],
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_meaning(compile_spec, backend, semantics, dtypes, given, wanted):
    operator = compile_spec(semantics, f"output: {{dtype: {dtypes[1]}}}", dtypes=dtypes[0], channels="1")
    # A pointwise row is tried again, wide enough for whole tiles.
    assert_same(run(operator, backend, row(given, dtypes[0])), row(wanted, dtypes[1]))
    if operator.check(row(given, dtypes[0])).plan.stages[0].can_flatten and "(src)" not in semantics:
        assert_same(run(operator, backend, row(given * 40, dtypes[0])), row(wanted * 40, dtypes[1]))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("border", "mode"),
    [
        ("replicate", "edge"),
        ("reflect", "symmetric"),
        ("reflect101", "reflect"),
        ("wrap", "wrap"),
        ("constant", "constant"),
    ],
)
def test_borders_reach_any_distance(compile_spec, backend, border, mode):
    extra = f"inputs: {{src: {{border: {border}}}}}\noutput: {{height: src.height + 40, width: src.width + 40}}"
    operator = compile_spec("out = src[y - 20, x - 20]", extra)
    for size in ((1, 1), (2, 3), (30, 64)):
        source = image(*size, 3)
        assert_same(run(operator, backend, source), np.pad(source, ((20, 20), (20, 20), (0, 0)), mode))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_large_window_written_with_for_loops_stays_small(compile_spec, backend):
    semantics = """
        total = 0
        for dy in range(-15, 16):
            for dx in range(-15, 16):
                last = src[y + dy, x + dx]
                total += last
        out = total + last
    """
    operator = compile_spec(semantics, "output: {dtype: int32}")
    source = image(20, 48, 3)
    padded = np.pad(source, ((15, 15), (15, 15), (0, 0)), "edge").astype(np.int32)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (31, 31), (0, 1))
    assert_same(run(operator, backend, source), windows.sum((3, 4), np.int32) + windows[..., -1, -1])
    assert operator.kernels(None, source, backend="emulated")[0].source.count("\n") < 4000


@pytest.mark.parametrize("backend", BACKENDS)
def test_functions_of_params_give_the_same_bits_everywhere(compile_spec, backend):
    operator = compile_spec("out = src * exp(gain)", "params: {gain: {type: double}}", dtypes="float32")
    source = image(4, 9, 3, dtype="float32")
    assert_same(run(operator, backend, source, gain=0.3), (source.astype(float) * math.exp(0.3)).astype(np.float32))


@pytest.mark.parametrize("backend", BACKENDS)
def test_names_that_mean_something_in_cuda_are_just_names(compile_spec, backend):
    extra = "inputs: {args: {}, self: {}}\nparams: {float: {type: int}, threadIdx: {type: int}, dst: {type: int}}"
    operator = compile_spec("int = args + self\nünï = int * float\nout = ünï + threadIdx + dst", extra)
    assert run(operator, backend, row([1]), row([2]), float=3, threadIdx=4, dst=5).tolist() == [[18]]


@pytest.mark.parametrize(
    "term",
    [
        "src[y, x + i] * w[i - 32]",
        "src[y, x + i] * w[-1 - i]",
        "src[y, x + i] * exp(-i * i / 99)",
        "src[y, x + i] * exp(i * gain)",
        "f64(src[y, x + i]) * (i / 10)",
        "sum(src[y + j, x + i] * 0.3 for j in range(y))",
    ],
)
def test_a_long_loop_means_what_its_turns_mean(compile_spec, term):
    """A list that has a name is never rolled up."""
    extra, start = (
        "params: {gain: {type: float, default: 0.03}}\noutput: {dtype: float32}",
        "w = [k * k for k in range(64)]\n",
    )
    forms = [
        f"terms = [{term} for i in range(64)]\nout = sum(terms)",
        f"out = sum({term} for i in range(64))",
        f"out = 0\nfor i in range(64):\n  if i == 0:\n    first = 1\n  out += {term}\nout *= first",
    ]
    listed, *loops = (compile_spec(start + form, extra, channels="1") for form in forms)
    source = image(3, 70, 1)
    for operator in loops:
        assert_same(operator(source, backend="emulated"), listed(source, backend="numpy"))
        assert "exp" not in operator.kernels(None, source, backend="emulated")[0].source


def test_a_float_sum_of_its_own_is_rolled_up_inside_a_loop(compile_spec):
    rows = "def across(j):\n  terms = [src[y + j, x + i] * 0.37 for i in range(70)]\n  return sum({})\n"
    extra = "params: {count: {type: int, min: 1, max: 4, default: 3}}\noutput: {dtype: float32}"
    listed, loop = (
        compile_spec(rows.format(terms) + "out = sum(across(j) for j in range(count))", extra, channels="1")
        for terms in ("terms", "src[y + j, x + i] * 0.37 for i in range(70)")
    )
    source = image(5, 80, 1)
    assert_same(loop(source, backend="emulated"), listed(source, backend="numpy"))
    lines = [each.kernels(None, source, backend="emulated")[0].source.count("\n") for each in (loop, listed)]
    assert lines[0] * 2 < lines[1]


def test_a_float_total_keeps_its_order_across_nested_loops(compile_spec):
    semantics = "out = 0.0\nfor j in range(20):\n  for i in range(64):\n    out += src[y + j, x + i]"
    source = image(20, 64, 1, dtype="uint16")
    got = compile_spec(semantics, "output: {dtype: float32}", dtypes="uint16", channels="1")(source, backend="numpy")
    assert got[0, 0, 0] == np.cumsum(source, dtype=np.float32)[-1]


@pytest.mark.parametrize(
    ("semantics", "wanted"),
    [
        ("a = 2**24 + 1\nfor d in range(64):\n  a += src[y, x + d]\n  a += src[y, x + d] * 0.5\nout = a - 2**24", 4),
        ("a = -0.0\nfor d in range(64):\n  if src[y, x + d] > 254:\n    a += src[y, x + d]\nout = 1 / a", -INF),
    ],
)
def test_a_long_loop_promotes_its_total_no_earlier_than_written(compile_spec, semantics, wanted):
    operator = compile_spec(semantics, "output: {dtype: float32}", channels="1")
    assert operator(row([1]), backend="numpy").item() == wanted


def test_inputs_may_be_named_as_the_compiler_names_its_own_buffers(compile_spec):
    operator = compile_spec("out = total(image2) + table3", "inputs: {image2: {}, table3: {}}")
    assert operator(row([1, 2]), row([10, 20])).tolist() == [[13, 23]]


def test_a_very_long_sum_does_not_overflow_the_stack(compile_spec):
    operator = compile_spec("out = " + " + ".join(["src"] * 900), "output: {dtype: int32}", channels="1")
    assert run(operator, "cpu", row([2])).tolist() == [[1800]]


@pytest.mark.parametrize(
    ("semantics", "words"),
    [
        ("out = x * x * x", "`x * x * x` may not fit 64 bits"),
        ("out = src[:2] + src", "lengths 2 and 3"),
        ("out = src[:2]", "2 values for 3 channels"),
        ("out = src[y / 2, x]", "must be an integer"),
        ("if src > 1:\n  out = 1", "expected a number"),
        ("if x:\n  a = 1\nout = a", "not assigned on every branch"),
        ("def f(v):\n  return f(v)\nout = f(1)", "calls itself"),
        ("def f(v):\n  if v:\n    return 1\nout = f(x)", "without returning"),
        ("a = 1\nfor i in range(x):\n  a = a * 2\nout = a", "can only accumulate"),
        ("out = [i for i in range(x)]", "cannot be a list"),
        ("out = clamp(src, 1)", "call it as `clamp(v, lo, hi)`"),
        ("out = 1 / 0", "has no value"),
        ("@table(4)\ndef t(i):\n  return x\nout = t[0]", "cannot depend on the position"),
        ("*a = [1]\nout = 1", "cannot stand alone"),
        ("out = sum(1 for *a in [[1]])", "cannot stand alone"),
        ("@table(4)\ndef t(i):\n  return i\nout = t[[]]", "a vector of 0 cannot index"),
        ("while x:\n  out = 1", "use `for`"),
    ],
)
def test_mistakes_are_named(compile_spec, semantics, words):
    with pytest.raises(opspec.SpecError) as caught:
        compile_spec(semantics, channels="3")
    assert words in str(caught.value)


def test_a_pipeline_may_pass_a_float_param_at_its_steps_bound(tmp_path):
    inner = spec_text("out = src * gain", "params: {gain: {type: float, min: -0.1, max: 0.1}}", name="Inner")
    outer = spec_text("", "params: {gain: {type: float}}\npipeline: [{Inner: {gain: gain}}]", name="Outer")
    (tmp_path / "inner.yaml").write_text(inner)
    (tmp_path / "outer.yaml").write_text(outer)
    operator = opspec.load(tmp_path / "outer.yaml")
    assert [operator(row([200]), gain=gain, backend="numpy").item() for gain in (-0.1, 0.1)] == [0, 20]
    assert refusal(operator, row([200]), gain=0.1000001, backend="numpy").code == "param-range"
