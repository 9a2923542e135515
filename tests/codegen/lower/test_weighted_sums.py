"""Weighted sums of bytes, which the schedules regroup the most, in forms that the catalogue does not have."""

import random

import pytest

from support import COMPILED, ON_GPU_SCHEDULE, assert_same, image, run

DECLARATIONS = """
params:
  k: {type: int, min: 0, max: 256, shape: [3], default: [60, 130, 66]}
  w: {type: int, min: 0, max: 9, default: 3}
output: {dtype: int32}
"""
AWKWARD = {
    "a run that never needs its last word": "out = sum(src[y, x * w // 3 + i] * k[i] for i in range(3)) >> 8",
    "bytes inside and outside a loop": """
        looped = sum(src[y + i, x] * w + src[y, x] * k[0] for i in range(w))
        out = looped + src[y, x] * 3 + src[y, x + 2] * 5
    """,
    "repeated products": """
        twice = src[y, x + 1] * 3
        out = (twice + twice + src[y, x + 2]) ^ (src * 3 + twice + twice)
    """,
    "a loop that is empty at the last column": "out = sum(src[y, i] for i in range(x + 1, src.width))",
    "a table of one word": """
        most = maximum(src[0])
        @table(4)
        def palette(i):
            return clamp(most * i // 3, 0, 255)
        out = palette[src >> 6]
    """,
}


def assert_agrees(operator, backend, channels):
    for width in (64, 67):
        source = image(10, width, channels)
        assert_same(run(operator, backend, source), operator(source, backend="numpy"))


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("name", AWKWARD)
def test_an_awkward_form(compile_spec, name, backend):
    for channels in (1, 3):
        assert_agrees(compile_spec(AWKWARD[name], DECLARATIONS), backend, channels)


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("seed", range(8))
def test_a_random_filter(compile_spec, seed, backend):
    rng = random.Random(seed)
    column = rng.choice(["x", "x * 2", "x // 2", "x * w // 3"])
    weights = ["k[0]", "k[1]", "k[2]", "3", "-5", "40000"]
    taps = (f"src[y + {rng.randrange(2)}, {column} + {rng.randrange(-1, 3)}] * {rng.choice(weights)}" for _ in range(5))
    assert_agrees(compile_spec(f"out = {' + '.join(taps)}", DECLARATIONS), backend, rng.choice([1, 3, 4]))
