"""Tables that need nothing of each other are filled by one launch."""

import pytest

from support import COMPILED, assert_same, image, run

TABLES = """
@table(src.width)
def across(at):
    return at * 3 % 11

@table(src.height)
def down(at):
    return at * 5 % 7

@table(src.width)
def more_across(at):
    return across[at + 1] + down[at]

@table(src.height)
def more_down(at):
    return down[at - 1] + across[at]

out = src // 2 + more_across[x] + more_down[y]
"""


@pytest.mark.parametrize("backend", COMPILED)
def test_tables_go_in_rounds_even_if_the_rounds_are_of_one_size(compile_spec, backend):
    operator, frames = compile_spec(TABLES), [image(150, 9, 3), image(5, 300, 3), image(1, 1, 3)]
    assert len(operator.kernels(None, frames[0], backend="emulated")) == 3
    for frame, listed in zip(frames, run(operator, backend, frames), strict=True):
        assert_same(listed, operator(frame, backend="numpy"))
        assert_same(run(operator, backend, frame), listed)
