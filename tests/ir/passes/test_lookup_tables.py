"""A costly function of a byte is a table, with the same bits on every back end."""

import numpy as np
import pytest

from support import COMPILED, assert_same, image, run

GAMMA = "params: {gamma: {type: float, default: 0.45}}\noutput: {dtype: float32}"
FUNCTIONS = [
    "out = pow(src / 255, gamma)",
    "out = sum(exp(-abs(src[y, x + i] - src) * gamma) * src[y, x + i] for i in (-1, 1))",
]


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("semantics", FUNCTIONS)
def test_every_back_end_has_the_bits_of_the_evaluator(compile_spec, as_written, backend, semantics):
    operator, source = compile_spec(semantics, GAMMA), image(16, 64, 3)
    got = run(operator, backend, source, gamma=0.3)
    assert_same(got, operator(source, gamma=0.3, backend="numpy"))
    np.testing.assert_allclose(got, as_written(operator, source, gamma=0.3), rtol=1e-6, atol=1e-30)


@pytest.mark.parametrize("backend", COMPILED)
def test_each_sample_gets_a_table_of_its_own(compile_spec, backend):
    operator, batch, gammas = compile_spec(FUNCTIONS[0], GAMMA), image(2, 4, 64, 1), [0.3, 2.0]
    wanted = [operator(each, gamma=gamma, backend="numpy") for each, gamma in zip(batch, gammas, strict=True)]
    assert_same(run(operator, backend, batch, gamma=gammas), wanted)


@pytest.mark.parametrize(("dtype", "calls_it"), [("uint8", False), ("uint16", True)])
def test_only_a_function_of_few_values_leaves_the_kernel(compile_spec, dtype, calls_it):
    operator = compile_spec(FUNCTIONS[0], GAMMA, dtypes=dtype)
    (kernel,) = operator.kernels(None, image(8, 64, 3, dtype=dtype), backend="emulated")
    assert ("same_pow" in kernel.source) == calls_it


def test_an_integer_that_is_used_twice_still_makes_one_table(compile_spec):
    semantics = "gap = sum(abs(src - src[y, x + 1]))\nout = 255 * exp(-gap * gap / spread)"
    operator = compile_spec(semantics, "params: {spread: {type: float, min: 1, default: 900}}")
    assert "same_exp" not in operator.kernels(None, image(8, 8, 3), backend="emulated")[0].source
