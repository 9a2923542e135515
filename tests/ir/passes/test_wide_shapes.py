"""A minimum or a maximum over a wide shape keeps its bits when stored squares cover it, and takes few reads."""

import pytest

from opspec import ops
from support import BACKENDS, assert_same, image, run

SHAPES = {
    "a disk": ("max", "src[y + j, x + i]", "j * j + i * i <= 36", "reflect101", "uint8", 3),
    "a diamond": ("min", "src[y + j + 3, x + i - 9]", "abs(j) + abs(i) <= 7", "wrap", "int16", 1),
    "a corner": ("max", "src[y + j, x + i] // 3", "j <= 0 or i >= 2", "constant", "uint8", 4),
    "a frame": ("min", "src[y + j, x + i]", "max(abs(j), abs(i)) >= 3", "replicate", "float32", 1),
    "a border by hand": (
        "max",
        "(src[y + j, x + i] if 0 <= y + j < src.height and 0 <= x + i < src.width else 200)",
        "j * j + i * i <= 36",
        "replicate",
        "uint8",
        1,
    ),
}


def over_shape(fold, tap, test):
    return f"{fold}({tap} for j in range(-7, 8) for i in range(-7, 8) if {test})"


def stores_squares(operator, source, **arguments):
    return any("squares" in name for name in operator.check(source, **arguments).plan.program.buffers)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", SHAPES)
def test_a_covered_shape_keeps_its_bits(compile_spec, as_written, name, backend):
    *window, border, dtype, channels = SHAPES[name]
    operator = compile_spec(f"out = {over_shape(*window)}", f"inputs: {{src: {{border: {border}}}}}", dtypes=dtype)
    for size in [(37, 64), (2, 4)]:
        source = image(*size, channels, dtype=dtype)
        assert stores_squares(operator, source)
        assert_same(run(operator, backend, source), as_written(operator, source))


def test_other_terms_and_other_shapes_stay_beside_a_cover(compile_spec, as_written):
    disk, diamond = over_shape(*SHAPES["a disk"][:3]), over_shape(*SHAPES["a diamond"][:3])
    operator, source = compile_spec(f"out = max(src[x, y], {disk}, 250) - {diamond}"), image(30, 41, 3)
    assert stores_squares(operator, source)
    assert_same(operator(source, backend="numpy"), as_written(operator, source))


@pytest.mark.parametrize(("radius", "dtype", "channels"), [(12, "uint8", 3), (20, "float32", 1)])
def test_a_shape_is_covered_also_where_its_loop_was_rolled_up(compile_spec, as_written, radius, dtype, channels):
    taps = f"range(-{radius}, {radius + 1})"
    semantics = f"out = min(src[y + j, x + i] for j in {taps} for i in {taps} if j * j + i * i <= {radius**2})"
    operator, source = compile_spec(semantics, dtypes=dtype), image(50, 60, channels, dtype=dtype)
    assert stores_squares(operator, source)
    assert_same(operator(source, backend="numpy"), as_written(operator, source))


def test_an_earlier_loop_with_the_same_bounds_keeps_its_turns(compile_spec, as_written):
    semantics = """
        taps = range(-12, 13)
        level = sum(src[y + j, x + i] for j in taps for i in taps) // 625
        out = max(src[y + j, x + i] - level for j in taps for i in taps if j * j + i * i <= 144)
    """
    operator, source = compile_spec(semantics), image(30, 41, 3)
    assert_same(operator(source, backend="numpy"), as_written(operator, source))


@pytest.mark.parametrize(
    "window",
    [
        ("max", "src[y + j, x + i]", "True"),
        ("sum", "src[y + j, x + i]", "j * j + i * i <= 36"),
        ("max", "src[y + j, x + i] - j * j", "j * j + i * i <= 36"),
        ("max", "src[y + j, x + i]", "(i + j) % 2 == 0"),
        ("max", "src[y + j + 10**6 * (i > 0), x + i]", "j != 7"),
    ],
    ids=["a rectangle", "a sum", "weighted taps", "a chequerboard", "halves far apart"],
)
def test_no_squares_are_stored_where_they_would_be_wrong_or_slow(compile_spec, window):
    assert not stores_squares(compile_spec(f"out = {over_shape(*window)}"), image(8, 8, 1))


@pytest.mark.parametrize("ksize", [15, 35])
def test_reads_grow_as_an_ellipses_outline(ksize):
    ellipse = {"operation": "dilate", "shape": "ellipse", "ksize": ksize}
    program = ops.morphology.check(image(8, 8, 1), **ellipse).plan.program
    assert max(len(program.loads(stage)) for stage in program.stages) <= 2 * ksize
