"""`opspec show` says why a stage is slow, and only when it is."""

import pytest

from support import spec_text

WINDOW = "for j in range(-3, 4)", "for i in range(-3, 4)"
RADIUS = "params: {r: {type: int, min: 0, max: 2, default: 1}}"
CASES = [
    ("out = exp(src[y, x] * 0.01 * x)", "out = exp(src * 0.01)", "`exp` is computed for each pixel"),
    ("out = f64(src) / 3", "out = src / 3", "in double"),
    ("out = src[y, src[0]]", "out = src[y, x + 1]", "depends on other pixels"),
    ("out = sum(src[y, x + i] for i in range(r))", "out = sum(src[y, x + i] for i in range(2))", "only at run time"),
    (
        "out = sum(0.02 * src[y + j, x + i] {} {})".format(*WINDOW),
        "out = sum(sum(0.02 * src[y + j, x + i] {1}) {0})".format(*WINDOW),
        "a sum of row sums",
    ),
]


@pytest.mark.parametrize(("slow", "fast", "words"), CASES)
def test_a_missed_fast_path_is_explained(cli, tmp_path, slow, fast, words):
    (tmp_path / "specs").mkdir()
    printed = []
    for semantics in (slow, fast):
        (tmp_path / "specs/probe.yaml").write_text(spec_text(semantics, RADIUS, channels="1"))
        printed.append(cli("show", "Probe")[1])
    assert words in printed[0]
    assert "kernel 1" in printed[1] and "slow:" not in printed[1]


def test_a_stage_that_the_compiler_added_says_what_it_is_for(cli):
    assert "stores each row of a window" in cli("show", "GaussianBlur", "--set", "ksize=31")[1]
    assert "sliding sums" in cli("show", "BoxBlur", "--set", "ksize=15")[1]
    assert "strip 4 wide" in cli("show", "Resize", "--set", "interpolation=cubic")[1]
