"""The core's register machine gives the evaluator's bits, for one sample and for many."""

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import opspec
from opspec.ir.evaluate import Environment, Evaluator
from opspec.ir.program import symbol_name
from random_programs import FLOAT_FORMS, INTEGER_FORMS, LITERALS, expressions
from support import assert_same

PARAMS = """
params:
  i: {type: int}
  j: {type: int, min: -9, max: 9}
  f: {type: float}
  d: {type: double}
  t: {type: float, shape: [5]}
reports: [a, b, c]
"""
WHOLE = st.sampled_from(["i", "j", "j", "src.height", "src.width"]) | LITERALS
LOOPS = [
    "sum({} + k for k in range(j))",
    "max(k * j - {} for k in range(-2, abs(j)))",
    "sum(sum(k - m for m in range(k)) + {} for k in range(j))",
    "[{}, {}, {}][j]",
]
ON_FLOATS = ["t[j]", "(t[j] + {})", "sum({} * k for k in range(j))", "min(t[k] + {} for k in range(abs(j) + 1))"]
REALS = st.sampled_from(["f", "d", "t[3]", "0.1", "-0.0", "(f / 0)", "(0 * d / 0)"]) | expressions(
    WHOLE, INTEGER_FORMS, 1
)
PROGRAMS = expressions(WHOLE, INTEGER_FORMS + LOOPS) | expressions(REALS, FLOAT_FORMS + ON_FLOATS)
EDGES = {
    "i": [0, 1, -1, 63, 64, 2**31 - 1, -(2**31), 2**24 + 1],
    "f": [0.0, -0.0, 0.5, 1.5, -2.5, 1e-40, 3e38, 2.0**31],
    "d": [0.0, -0.0, 0.1, 2.5, 5e-324, 1e308, -(2.0**31) - 0.5, 1 + 2.0**-24],
}


def draw_params(rng, samples):
    drawn = {
        "i": rng.integers(-1000, 1000, samples),
        "j": rng.integers(-9, 10, samples),
        "f": rng.normal(0, 50, samples).astype(np.float32),
        "d": rng.normal(0, 50, samples),
        "t": rng.normal(0, 3, (samples, 5)).astype(np.float32),
    }
    for name, edges in EDGES.items():
        drawn[name] = np.where(
            rng.random(samples) < 0.5, np.array(rng.choice(edges, samples), drawn[name].dtype), drawn[name]
        )
    return drawn


def evaluated(plan, frame, params):
    sizes = {symbol_name("src", key): np.asarray(frame.shape[axis]) for axis, key in enumerate(("height", "width"))}
    evaluator = Evaluator(
        plan.program.graph, Environment(sizes, {name: np.ravel(each) for name, each in params.items()})
    )
    return {name: evaluator.values(nodes)[0] for name, nodes in plan.reports.items()}


@settings(max_examples=150)
@given(st.lists(PROGRAMS, min_size=3, max_size=3), st.sampled_from([1, 2, 7, 300]), st.integers(0, 999))
def test_random_programs(compile_spec, lines, samples, seed):
    assignments = "".join(f"{name} = {line}\n" for name, line in zip("abc", lines, strict=True))
    try:
        operator = compile_spec(
            f"def fraction(v):\n  return v - floor(v)\n{assignments}out = src", PARAMS, channels="1"
        )
    except opspec.SpecError as error:
        assert any(words in str(error) for words in ("may not fit 64 bits", "has no value", "128 bits", "must be its"))
        reject()
    rng = np.random.default_rng(seed)
    drawn, frames = draw_params(rng, samples), [np.zeros(size, np.uint8) for size in rng.integers(1, 40, (samples, 2))]
    given = {name: values if rng.random() < 0.7 else values[0] for name, values in drawn.items()}
    together, plan = operator.report(frames, **given), operator.check(frames, **given).plan
    for sample in {0, samples // 2, samples - 1}:
        own = {name: values[sample] if values is drawn[name] else values for name, values in given.items()}
        alone = operator.report(frames[sample], **own)
        for name, wanted in evaluated(plan, frames[sample], own).items():
            assert_same(np.broadcast_to(together[name], samples)[sample].astype(wanted.dtype), wanted)
            assert_same(np.array(alone[name], wanted.dtype), wanted)


@pytest.mark.parametrize("call", ["exp(f / 50)", "log(d)", "sin(f)", "cos(d)", "pow(abs(d), f / 50)", "atan2(f, d)"])
def test_library_functions_of_params(compile_spec, call):
    operator = compile_spec(f"a = b = c = {call}\nout = src", PARAMS, channels="1")
    frame, drawn = np.zeros((1, 1), np.uint8), draw_params(np.random.default_rng(0), 300)
    got, plan = operator.report(frame, **drawn)["a"], operator.check(frame, **drawn).plan
    wanted = [
        evaluated(plan, frame, {name: each[sample] for name, each in drawn.items()})["a"] for sample in range(300)
    ]
    assert_same(got, np.array(wanted))
