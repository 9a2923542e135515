"""Whether an output shares memory with something else."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import opspec
from opspec import ops
from support import assert_same, image, refusal


def views_of(block):
    def view(top, left, row_step, column_step):
        return block[top :: abs(row_step), left :: abs(column_step)][:3, :4][
            :: np.sign(row_step), :: np.sign(column_step)
        ]

    steps = st.sampled_from([1, 1, 2, 3, -1, -2])
    return st.builds(view, st.integers(0, 9), st.integers(0, 12), steps, steps)


BLOCK = np.zeros((20, 25, 3), np.uint8)


@settings(max_examples=400)
@given(st.lists(views_of(BLOCK), min_size=4, max_size=4))
def test_a_call_is_refused_exactly_when_numpy_finds_shared_memory(views):
    written = views[:2]
    shares = any(np.shares_memory(dst, other) for place, dst in enumerate(written) for other in views[place + 1 :])
    try:
        ops.flip_into(written, views[2:])
    except opspec.InvalidArgument as error:
        assert (error.code, shares) == ("output-overlap", True)
    else:
        assert not shares


def test_many_strips_side_by_side():
    source = image(16, 20_000, 3)
    dst = np.zeros_like(source)
    strips = np.hsplit(dst, 10_000)
    ops.invert_into(strips, np.hsplit(source, 10_000))
    assert_same(dst, ~source)
    strips[7000] = dst[:, 301:303]
    assert refusal(ops.invert_into, strips, np.hsplit(source, 10_000)).code == "output-overlap"
