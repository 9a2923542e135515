"""Tables that need nothing of each other are filled by one launch, and so are small ones in sequence."""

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


SEQUENCE = """
counts = histogram(src, 200)

@cumulative(200)
def below(level):
    return counts[level]

@table(256)
def ahead(level):
    return below[255 - level] % 251

@table(7)
def few(place):
    return ahead[place * 40] + below[199 - place] % 5

out = ahead[src] // 2 + few[x % 7] // 2
"""


@pytest.mark.parametrize("backend", COMPILED)
def test_small_tables_that_read_each_other_share_a_block(compile_spec, backend):
    operator, frames = compile_spec(SEQUENCE), image(3, 30, 41, 3)
    assert len(operator.kernels(None, frames, backend="emulated")) == 3
    assert_same(run(operator, backend, frames), operator(frames, backend="numpy"))
