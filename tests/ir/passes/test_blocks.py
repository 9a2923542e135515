"""What is the same over a block of pixels is computed once for the block."""

import pytest

from support import BACKENDS, assert_same, image, run

BLOCK = "params: {n: {type: int, min: 1, max: 64, default: 8}}"
CORNERS = ["y // n * n, x // n * n", "y - y % n, x - x % n", "y // 4 * 4, x // n * n + 3"]


def mosaic(corner):
    return f"top, left = {corner}\nout = max(src[top + j, left + i] for j in range(n) for i in range(n)) - src // 8"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("corner", CORNERS)
def test_a_mosaic_keeps_its_bits(compile_spec, as_written, backend, corner):
    operator, source = compile_spec(mosaic(corner), BLOCK), image(21, 48, 3)
    for side in (1, 5, 30):
        assert_same(run(operator, backend, source, n=side), as_written(operator, source, n=side))


@pytest.mark.parametrize("corner", CORNERS)
def test_a_pixel_reads_its_blocks_value_and_itself(compile_spec, corner):
    program = compile_spec(mosaic(corner), BLOCK).check(image(21, 48, 1)).plan.program
    assert [len(program.stages), len(program.loads(program.stages[-1]))] == [2, 2]


def test_a_value_that_also_follows_the_row_is_not_shared(compile_spec):
    operator = compile_spec("out = max(src[y // n + y, x // n + i] for i in range(n))", BLOCK)
    assert len(operator.check(image(21, 48, 1)).plan.stages) == 1
