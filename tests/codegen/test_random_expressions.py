"""Random programs give the same bits from the evaluator and from every kernel."""

import ast

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import opspec
from opspec.dtypes import IMAGE_DTYPES
from random_programs import FLOAT_FORMS, INTEGER_FORMS, LITERALS, expressions
from support import CUDA, assert_same, image, run

KERNELS = [pytest.param(("cpu", "emulated"), id="host"), pytest.param(("cuda",), marks=CUDA.marks, id="cuda")]


def compiled(compile_spec, lines, extra, **keywords):
    try:
        return compile_spec(f"def fraction(v):\n  return v - floor(v)\nout = [{', '.join(lines)}]", extra, **keywords)
    except opspec.SpecError as error:
        if not any(words in str(error) for words in ("may not fit 64 bits", "has no value", "128 bits")):
            raise
        reject()


def check_kernels(operator, backends, source, **arguments):
    wanted = operator(source, backend="numpy", **arguments)
    for backend in backends:
        assert_same(run(operator, backend, source, **arguments), wanted)
    return wanted


@pytest.mark.parametrize("backends", KERNELS)
@settings(max_examples=50)
@given(st.data(), st.sampled_from(IMAGE_DTYPES), st.sampled_from(IMAGE_DTYPES), st.floats(-3, 3, width=32))
def test_pointwise_expressions(compile_spec, backends, data, dtype, out_dtype, gain):
    pixels = st.sampled_from(["src[0]", "src[1]", "src[2]", "gain", "0.1", "x"])
    whole = st.sampled_from(["round(src[0])", "trunc(src[1])", "x", "y"])
    leaves = pixels | pixels | LITERALS | expressions(whole | LITERALS, INTEGER_FORMS, 2)
    lines = data.draw(st.lists(expressions(leaves, FLOAT_FORMS), min_size=3, max_size=4))
    extra = f"params: {{gain: {{type: float}}}}\noutput: {{dtype: {out_dtype}, channels: {len(lines)}}}"
    operator = compiled(compile_spec, lines, extra, dtypes=dtype, channels="3")
    source = np.concatenate([image(4, 48, 3, dtype=dtype, kind=kind) for kind in ("random", "extreme", "ties", "wild")])
    check_kernels(operator, backends, source, gain=gain)


@pytest.mark.parametrize("backends", KERNELS)
@settings(max_examples=40)
@given(st.data(), st.sampled_from(["uint8", "uint8", "int8", "uint16", "int16", "float32"]), st.integers(1, 4))
def test_reads_at_other_positions(compile_spec, backends, data, dtype, channels):
    offsets = st.integers(-2, 2)
    columns = st.sampled_from(["x", "x", "x", "x + shift", "src.width - 1 - x", "x // 2", "x * 3 // 2", "y", "x + y"])
    rows = st.sampled_from(["y", "y", "y", "y * 2", "x // 3 + y"])
    origin = data.draw(st.tuples(rows, columns))
    taps = st.builds(lambda dy, dx: f"src[{origin[0]} + {dy}, {origin[1]} + {dx}]", offsets, offsets)
    forms = [
        "({} + {})",
        "min({}, {})",
        "max({}, {})",
        "({} * 3 + {} * weight)",
        "({} - {})",
        "sorted([{}, {}, {}])[1]",
    ]
    border = data.draw(st.sampled_from(["replicate", "reflect", "reflect101", "wrap", "constant"]))
    params = "params: {shift: {type: int}, weight: {type: int, min: 0, max: 9}}"
    extra = f"inputs: {{src: {{border: {border}, fill: 9}}}}\n{params}"
    line = f"*({data.draw(expressions(taps, forms))} {'/' if dtype == 'float32' else '//'} 3)"
    operator = compiled(compile_spec, [line], extra, dtypes=dtype, channels=channels)
    layout, width = data.draw(st.sampled_from(["HWC", "CHW"])), data.draw(st.sampled_from([48, 53]))
    source = image(*((19, width, channels) if layout == "HWC" else (channels, 19, width)), dtype=dtype)
    check_kernels(operator, backends, source, shift=data.draw(st.integers(-9, 9)), weight=7, layout=layout)


class Whole(int):
    """Python's integers, with the language's rules for a zero divisor and a shift count."""

    def __floordiv__(self, other):
        return int(self) // other if other else 0

    def __mod__(self, other):
        return int(self) % other if other else 0

    def __rshift__(self, other):
        return int(self) >> min(max(other, 0), 63)


@settings(max_examples=300)
@given(expressions(st.sampled_from(["src[0]", "src[1]", "x", "(x * 4)"]) | LITERALS, INTEGER_FORMS))
def test_the_simplifier_keeps_the_value_that_python_gives(compile_spec, line):
    operator = compiled(compile_spec, [line], "output: {dtype: int32, channels: 1}", dtypes="int16", channels="2")
    source = np.concatenate(
        [image(1, 12, 2, dtype="int16", kind=kind) for kind in ("random", "extreme", "ties")], axis=1
    )
    tree = ast.parse(line, mode="eval")
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp | ast.UnaryOp):
            field = "left" if isinstance(node, ast.BinOp) else "operand"
            setattr(node, field, ast.Call(ast.Name("Whole", ast.Load()), [getattr(node, field)], []))
    code = compile(ast.fix_missing_locations(tree), "expression", "eval")
    names = {"Whole": Whole, "clamp": lambda v, low, high: min(max(v, low), high)}
    wanted = [eval(code, names | {"src": pixel, "x": x}) for x, pixel in enumerate(source[0].tolist())]
    assert operator(source, backend="numpy").ravel().tolist() == [min(max(v, -(2**31)), 2**31 - 1) for v in wanted]


@pytest.mark.parametrize("backends", KERNELS)
@pytest.mark.parametrize(
    "line", ["sorted([src[y, x + 1], 0])[0]", "0 * src[y + 1, x]", "min(src[x, y], 0)", "0", "total(src * 0)", "shift"]
)
def test_a_result_that_is_constant(compile_spec, backends, line):
    operator = compile_spec(f"out = {line}", "params: {shift: {type: int, default: 0}}")
    for channels in (1, 3):
        assert not check_kernels(operator, backends, image(19, 64, channels)).any()
