"""What the gate must find by itself, so that a right operator needs no waiver."""

import json
from pathlib import Path

import pytest

from support import spec_text

ALIKE_AT_FIRST = """
options:
  ksize: {values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17], default: 1}
  way: {values: [right, left], default: right}
  axis: {values: [across, down], default: across}
oracle:
  call: "numpy.roll(src, (ksize - 1) * {right: 1, left: -1}[way], {across: 1, down: 0}[axis])"
"""
ROLLED = """
step = (ksize - 1) * (1 if way == "right" else -1)
out = src[y, (x - step) % src.width] if axis == "across" else src[(y - step) % src.height, x]
"""
RARE_PARAM = """
params:
  angle: {type: double, min: -100, max: 100, default: 1}
oracle: {call: numpy.invert(src)}
examples:
  - {src: [[[1, 2, 3]]], angle: 12.625, out: [[[254, 253, 252]]]}
"""


@pytest.fixture
def finding(cli):
    cli("init")

    def of(check, semantics, extra):
        Path("specs/probe.yaml").write_text(spec_text(semantics, extra, channels="1, 3"))
        text = cli("check", "probe", "--domain", "test", "--run", "--strict", "--format", "json")[1]
        return next(each for each in json.loads(text)["findings"] if each["id"] == check)

    return of


def test_values_that_differ_only_further_along_a_long_run_have_an_effect(finding):
    assert finding("test.effect", ROLLED, ALIKE_AT_FIRST)["status"] == "PASS"


def test_an_examples_params_are_tried_at_other_sizes_and_channel_counts(finding):
    semantics = "out = (src ^ 255 if x < 150 else 255 - src) if sin(angle * 8 - 101) == 0 else 255 - src"
    assert finding("test.reach", semantics, RARE_PARAM)["status"] in ("PASS", "RECOMMENDATION")
