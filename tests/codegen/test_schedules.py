"""The shape of the kernels that plain semantics lead to."""

import re
from itertools import product

import numpy as np
import pytest

from opspec import ops
from opspec.toolchain import nvrtc
from support import COMPILED, assert_same, image, run


def tile_of(operator, *images, **arguments):
    kernel = operator.kernels(None, *images, backend="emulated", **arguments)[-1]
    return kernel, kernel.source[kernel.source.index("bool tile_") : kernel.source.index("void run_thread")]


def test_a_blend_is_one_kernel_of_two_wide_loads_and_one_wide_store():
    frame = image(9, 1919, 4)
    assert len(ops.compositor.kernels(None, frame, frame, backend="emulated")) == 1
    _, tile = tile_of(ops.compositor, frame, frame)
    assert re.findall(r"fetch<\w+>|store\w*", tile) == ["fetch<Word4>", "fetch<Word4>", "store_words"]


def test_a_stencil_tile_shares_its_loads_and_shrinks_as_the_window_grows():
    source = image(64, 64, 3)
    kernel, tile = tile_of(ops.box_blur, source, ksize=5)
    assert kernel.tile == (4, 8)
    assert tile.count("fetch<") == 12 * 7  # twelve rows of 28 bytes, for 32 pixels
    assert np.prod(ops.box_blur.kernels(None, source, ksize=31, backend="emulated")[0].tile) < 32


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize(
    ("border", "mode"), [("replicate", "edge"), ("reflect", "symmetric"), ("reflect101", "reflect"), ("wrap", "wrap")]
)
def test_a_wide_border_has_a_tile_of_its_own(backend, border, mode):
    source = image(9, 24, 3)
    assert "bool tile_1" in tile_of(ops.pad, source, border=border, left=4)[1]
    for left, right in [(4, 8), (61, 3), (2, 35)]:
        padded = run(ops.pad, backend, source, border=border, top=11, left=left, right=right)
        assert_same(padded, np.pad(source, ((11, 0), (left, right), (0, 0)), mode))


def test_a_median_takes_two_pixels_to_a_register():
    assert "min_lanes" in tile_of(ops.median_blur, image(64, 64, 3))[1]


def test_the_cpu_loops_over_elements_only_where_all_channels_are_alike():
    source = image(8, 64, 3)
    calls = [(ops.dilate, {}), (ops.swap_red_blue, {}), (ops.multiply, {"value": [1, 2, 3]})]
    texts = [operator.kernels(None, source, backend="cpu", **arguments)[0].source for operator, arguments in calls]
    assert ["element_" in text for text in texts] == [True, False, False]


def test_weights_from_a_sigma_are_computed_outside_the_kernel():
    assert "exp" not in tile_of(ops.gaussian_blur, image(64, 64, 3), sigma=1.3)[0].source


@pytest.mark.parametrize("count", [2, 5, 7, 9, 16])
def test_selection_networks_are_right_on_every_pattern_of_two_values(compile_spec, count):
    """Which proves them for all values."""
    operator = compile_spec("out = sorted(src)", channels=count)
    patterns = np.array([list(product((0, 1), repeat=count))], np.uint8)
    assert_same(operator(patterns, backend="cpu"), np.sort(patterns))


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_every_16_bit_float_is_read_and_every_tie_is_rounded(backend, dtype):
    everything = np.arange(65536, dtype=np.uint16).view(image(1, 1, 1, dtype=dtype).dtype).reshape(256, 256)
    with np.errstate(all="ignore"):
        wide = everything.astype(np.float32)
        assert_same(run(ops.convert_to, backend, everything, offset=-0.0), wide)
        ties = wide / 2 + np.roll(wide, 1) / 2
        around = np.concatenate([ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))])
        assert_same(run(ops.convert_to, backend, around, dtype=dtype, offset=-0.0), around.astype(everything.dtype))


@pytest.mark.parametrize("architecture", [75, 80, 90, 120])
def test_kernels_build_for_each_architecture(architecture):
    source = image(64, 64, 3)
    calls = [
        (ops.median_blur, {}),
        (ops.normalize, {"dtype": "float16"}),
        (ops.bgr_to_gray, {}),
        (ops.equalize_hist, {}),
        (ops.resize, {"height": 9, "width": 21}),
        (ops.resize_antialias, {"height": 9, "width": 20}),
    ]
    for operator, arguments in calls:
        for kernel in operator.kernels(None, source, backend="emulated", **arguments):
            assert nvrtc.build(kernel, architecture).code.startswith(b"\x7fELF")
