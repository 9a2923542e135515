"""Running sums over several stretches of a row, and of more channels than a whole block's terms have room for."""

import numpy as np
import pytest

import opspec
from support import COMPILED, assert_same, image, run, spec_text

SEMANTICS = """
@cumulative(src.height, src.width)
def sums(row, column):
    return src[row, column]

out = sums[y, x]
"""


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("channels", [3, 40])
def test_running_sums_along_rows(tmp_path, backend, channels):
    path = tmp_path / "probe.yaml"
    path.write_text(spec_text(SEMANTICS, "output: {dtype: '\"int32\"'}").replace("[1, 3, 4]", "any"))
    for width in (1, 31, 256, 257, 700):
        frame = image(3, width, channels)
        assert_same(run(opspec.load(path), backend, frame, layout="HWC"), frame.cumsum(axis=1, dtype=np.int32))
