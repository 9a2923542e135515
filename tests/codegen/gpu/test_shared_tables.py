"""Small tables that pixels index are copied to shared memory."""

import numpy as np
import pytest

from support import ON_GPU_SCHEDULE, assert_same, image, run

PARAMS = "params: {gain: {type: float, default: 0.01}}\noutput: {dtype: '\"float32\"'}"
TABLES = {
    "of constants": "out = exp(src * 0.01)",
    "of the record": "out = exp((src + src[y, x + 1]) * gain)",
    "of an earlier stage": """
        most = maximum(src)
        @table(250)
        def shares(at):
            return at / (most + 1)
        out = shares[src]
    """,
}


def source_of(operator, frame):
    return operator.kernels(None, frame, backend="emulated")[-1].source


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
@pytest.mark.parametrize("name", TABLES)
def test_each_sample_finds_its_own_table(compile_spec, name, backend):
    operator = compile_spec(TABLES[name], PARAMS)
    frames = np.stack([image(9, 44, 3) >> shift for shift in range(3)])
    assert "copy_table" in source_of(operator, frames)
    for gain in (0.02, [0.01, -0.02, 0.003]):
        assert_same(run(operator, backend, frames, gain=gain), operator(frames, gain=gain, backend="numpy"))


@pytest.mark.parametrize("backend", ON_GPU_SCHEDULE)
def test_blocks_that_take_several_turns_cover_the_image(compile_spec, backend):
    operator, frames = compile_spec(TABLES["of the record"], PARAMS), image(1500, 35, 203, 3)
    assert_same(run(operator, backend, frames), operator(frames, backend="cpu"))


def test_bytes_and_what_does_not_fit_stay_where_they_are(compile_spec):
    frame = image(9, 44, 3)
    assert "copy_table" not in source_of(compile_spec("out = 255 * pow(src / 255, 0.7)"), frame)
    many = compile_spec("out = sum(exp((src[y, x + i] + src * 3) * gain * i) for i in range(1, 6))", PARAMS)
    assert source_of(many, frame).count("copy_table") == 3
    assert_same(many(frame, backend="emulated"), many(frame, backend="numpy"))
