"""A condition that holds for a whole sample is a branch."""

import pytest

from opspec import ops
from support import COMPILED, assert_same, image, run

MODE = "params: {mode: {type: int, min: 0, max: 2}}"
BRANCHES = """
if mode == 0:
    out = 255 - src
elif mode == 1:
    out = sum(src[y + j, x + i] for j in (-1, 0, 1) for i in (-1, 0, 1)) // 9
else:
    out = sqrt(src * src[y, x + 1])
"""


@pytest.mark.parametrize("backend", COMPILED)
def test_each_sample_takes_its_own_side(compile_spec, backend):
    operator, batch = compile_spec(BRANCHES, MODE), image(3, 19, 64, 3)
    assert_same(run(operator, backend, batch, mode=[2, 0, 1]), operator(batch, mode=[2, 0, 1], backend="numpy"))


def test_only_one_of_the_tiles_takes_a_root(compile_spec):
    (kernel,) = compile_spec(BRANCHES, MODE).kernels(None, image(19, 64, 3), mode=0, backend="emulated")
    tiles = kernel.source.split("OPSPEC_FN bool tile_")[1:]
    assert sorted("sqrt" in tile for tile in tiles) == [False, False, True]


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("compat", ["pillow", "torchvision"])
def test_a_warp_has_a_tile_for_where_it_reads_nothing(backend, compat):
    frame, arguments = image(60, 64, 3), {"angle": 40, "interpolation": "linear", "compat": compat, "fill": [7, 0, 250]}
    (kernel,) = ops.rotate.kernels(None, frame, backend="emulated", **arguments)
    tiles = kernel.source.partition("void run_thread")[0].split("OPSPEC_FN bool tile_")[1:]
    assert any("fetch" not in tile for tile in tiles)
    assert_same(run(ops.rotate, backend, frame, **arguments), ops.rotate(frame, backend="numpy", **arguments))
