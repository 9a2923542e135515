"""Layouts, views, sizes, params and outputs of a single operator."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api import gpu
from support import BACKENDS, COMPILED, assert_same, image, refusal, run, to_backend, to_host

VIEWS = {
    "transposed": lambda a: a.transpose(1, 0, 2),
    "rows reversed": lambda a: a[::-1],
    "channels reversed": lambda a: a[..., ::-1],
    "pitched": lambda a: a[3:-3, 5:-6],
    "every other": lambda a: a[::2, ::2],
    "broadcast": lambda a: np.broadcast_to(a[0, 0], (4, 4, 3)),
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_gives_what_its_packed_copy_gives(backend, view):
    source = VIEWS[view](image(30, 48, 3))
    for operator in (ops.invert, ops.dilate):  # a stencil must not see the view's neighbours
        assert_same(run(operator, backend, source), operator(source.copy(), backend="numpy"))


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_views_at_every_byte_offset(backend, dtype):
    for offset in range(16):
        memory = image(1, 400, 1).ravel()
        source = np.ndarray((3, 16, 3), dtype, memory, offset)
        assert_same(run(ops.flip, backend, source), source[:, ::-1])


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_layout_is_stated_or_default_and_the_rank_is_kept(backend):
    cube = image(3, 3, 3)
    assert_same(run(ops.swap_red_blue, backend, cube), cube[..., ::-1])
    assert_same(run(ops.swap_red_blue, backend, cube, layout="CHW"), cube[::-1])
    assert_same(run(ops.invert, backend, cube, out_layout="nchw"), ~cube.transpose(2, 0, 1)[None])
    for shape in ((4, 4, 1), (4, 4)):
        assert run(ops.invert, backend, image(*shape)).shape == shape


def test_an_error_lists_what_is_supported_and_suggests_a_layout():
    assert "uint8" in str(refusal(ops.invert, image(4, 4, 3, dtype="float32")))
    assert 'layout="CHW"' in str(refusal(ops.invert, image(3, 20, 20)))
    assert "did you mean `scale`?" in str(refusal(ops.convert_to, image(4, 4), scael=2))
    assert "top = 3" in str(refusal(ops.crop, image(4, 4), top=3, left=0, height=2, width=2))
    assert refusal(ops.invert, "cat.png").code == "unsupported-array"
    assert refusal(ops.invert, image(4, 4).astype(">u2")).code == "unsupported-dtype"
    assert refusal(ops.invert, image(4, 4), backend="gpu").code == "bad-backend"
    assert refusal(ops.flip, image(4, 4)[:0]).code == "bad-size"


def test_a_value_gives_one_result_however_it_is_typed():
    source = image(5, 7, 3)
    for gain in (2, 2.0, np.float64(2), np.array(2), [2, 2, 2], np.full(3, 2, np.int8)):
        assert_same(ops.convert_to(source, scale=gain), source.astype(np.float32) * 2)
    assert (
        ops.convert_to(source, dtype=np.int16).dtype == ops.convert_to(source, dtype=np.dtype("i2")).dtype == np.int16
    )


def test_a_remembered_call_notices_new_values():
    source, gains = np.ones((1, 1, 3), np.float32), np.ones(3)
    ops.multiply(source, value=gains)
    gains[1] = 5
    assert ops.multiply(source, value=gains).tolist() == [[[1, 5, 1]]]
    assert [np.signbit(ops.multiply(source, value=zero)).all() for zero in (0.0, -0.0)] == [False, True]


@pytest.mark.parametrize("backend", BACKENDS)
def test_empty_batches_launch_nothing(backend):
    before = opspec.stats().launches
    assert run(ops.invert, backend, image(4, 4, 3)[None][:0]).shape == (0, 4, 4, 3)
    assert ops.invert([]) == []
    assert ops.resize([], height=2, width=5).shape[:3] == (0, 2, 5)
    assert opspec.stats().launches == before


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("shape", [(65536, 2, 2, 1), (600_000, 1, 1)])
def test_more_samples_or_rows_than_a_grid_has(backend, shape):
    source = image(*shape)
    assert_same(run(ops.flip, backend, source, vertical=True), source[..., ::-1, ::-1, :])


@pytest.mark.parametrize("backend", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_an_image_of_more_than_2_to_the_31_elements(backend):
    library, side = gpu.cupy() if backend == "cuda" else np, 46341
    ramp = library.arange(side).astype(np.uint8)
    source = ramp[:, None] * library.uint8(3) + ramp
    result = ops.invert(source)
    assert all((result[at : at + 4096] == ~source[at : at + 4096]).all() for at in range(0, side, 4096))
    ops.flip_into(result, source, vertical=True)
    assert all((result[at : at + 4096] == source[::-1, ::-1][at : at + 4096]).all() for at in range(0, side, 4096))


@pytest.mark.parametrize("backend", BACKENDS)
def test_in_place_is_right_for_the_same_view_of_a_pointwise_operator_and_otherwise_refused(backend):
    original = image(9, 70, 3)
    array = to_backend(original.copy(), backend)
    assert ops.swap_red_blue_into(array, array, backend=backend) is array
    for call, dst, source in (
        (ops.flip_into, array, array),
        (ops.invert_into, array[1:], array[:-1]),
        (ops.invert_into, array[..., ::-1], array),
        (ops.invert_into, [array, array], [array.copy(), array.copy()]),
    ):
        assert refusal(call, dst, source, backend=backend).code == "output-overlap"
    assert_same(to_host(array), original[..., ::-1])
    ops.flip_into(array[:, 35:], array[:, :35], backend=backend)  # their spans meet, but no byte is shared
    assert_same(to_host(array)[:, 35:], original[:, 34::-1, ::-1])


def test_new_sizes_and_values_compile_nothing_and_caches_level_off():
    def call(number):
        ops.convert_to(np.zeros((1 + number % 100, 1 + number // 100, 3), np.uint8), scale=number)

    for number in range(1000):
        call(number)
    gc.collect()
    compiles, objects = opspec.stats().compiles, len(gc.get_objects())
    for number in range(1000, 10_000):
        call(number)
    gc.collect()
    assert opspec.stats().compiles == compiles
    assert len(gc.get_objects()) < objects + 2000


def test_arrays_are_not_kept_alive():
    source, gains = image(4, 4, 3).copy(), np.ones(3)
    references = [weakref.ref(each) for each in (source, gains, ops.multiply(source, value=gains))]
    del source, gains
    assert [reference() for reference in references] == [None] * 3


def test_operators_and_chains_pickle():
    source = image(8, 8, 3)
    for operator in (ops.bgr_to_gray, opspec.fuse(ops.resize.step(height=3, width=4), ops.invert)):
        assert_same(pickle.loads(pickle.dumps(operator))(source), operator(source))


def test_loading_a_spec_runs_no_code_beside_it(tmp_path):
    (tmp_path / "references").mkdir()
    (tmp_path / "references/invert.py").write_text("raise SystemExit")
    (tmp_path / "invert.yaml").write_bytes(ops.invert.specs[0].path.read_bytes())
    assert opspec.load(tmp_path / "invert.yaml")(np.zeros((1, 1), np.uint8)).tolist() == [[255]]
