"""A long loop is still vectorised, and cutting one into pieces changes no bit."""

import re

import pytest

from opspec import ops
from opspec.codegen.cpu import pieces
from support import assert_same, check_on_cpu, cpu_sources, image

BORDER = "inputs: {src: {border: reflect101}}"
WINDOW = "src[y + dy, x + dx] for dy in range(-3, 4) for dx in range(-3, 4)"
# Semantics and a dtype. Where channels are computed alike, a loop counts elements and not pixels.
CUT = {
    "elements": ("out = sqrt(src[y - 1, x + 1] * 0.3 + src * src) * 0.7 + src[y, x - 2] * 0.1", "float32"),
    "pixels": ("near = src[y + 1, x - 1]\nout = near / (1 + sum(abs(near - src)) / 90) + src[::-1] * 0.1", "uint8"),
    "columns": ("out = src[y, x * 2 // 3] * sqrt(x * 0.01 + 1) / (x % 7 + 1) + src[y - 1, x // 2] * 0.3", "uint16"),
    "doubles": ("out = f64(src) * 0.3 / (f64(src[y, x * x % 7]) + 0.1) + f64(src[y + 1, x]) * 0.7", "float32"),
    "two cases": ("out = src * 0.3 + src[y, x + 1] * 0.6 if x > 40 else src[::-1] * 0.9 + 3", "uint8"),
}


@pytest.fixture
def short_pieces(fresh_plans, monkeypatch):
    monkeypatch.setattr(pieces, "_MOST_VECTORS", 4)


@pytest.mark.parametrize(("semantics", "dtype"), CUT.values(), ids=CUT)
def test_pieces_give_the_same_bits_over_any_number_of_stretches(compile_spec, short_pieces, semantics, dtype):
    operator = compile_spec(semantics, BORDER, dtypes=dtype, channels=3)
    assert re.search(r"void piece_\d_1", cpu_sources(operator, image(3, 90, 3, dtype=dtype))[-1])
    for width in (7, 20, 83, 91, 267, 700):
        check_on_cpu(operator, image(3, width, 3, dtype=dtype, kind="wild"))


def test_pieces_may_write_over_their_input(compile_spec, short_pieces):
    operator, source = compile_spec("out = src[::-1] * 0.7 + sqrt(src) * src[0] / 19", channels=3), image(5, 300, 3)
    assert "void piece_0_2" in cpu_sources(operator, source)[0]
    wanted = operator(source, backend="numpy")
    operator.into(source, source, backend="cpu")
    assert_same(source, wanted)


def test_a_loop_that_would_hand_on_too_much_stays_whole(compile_spec, short_pieces, monkeypatch):
    monkeypatch.setattr(pieces, "_MOST_CARRIED", 2)
    operator = compile_spec(CUT["pixels"][0], BORDER, channels=3, name="Whole")
    assert "piece_" not in cpu_sources(operator, image(3, 90, 3))[-1]
    check_on_cpu(operator, image(3, 90, 3))


@pytest.mark.parametrize(("ksize", "count"), [(7, 0), (11, 2)])
def test_only_a_long_loop_is_cut(ksize, count):
    sources = cpu_sources(ops.bilateral_filter, image(20, 90, 3), ksize=ksize, sigma_color=75, sigma_space=3)
    assert sources[-1].count("void piece_") == count


def test_a_long_plain_loop_is_vectorised(compile_spec, monkeypatch, tmp_path):
    remarks = tmp_path / "remarks.txt"
    monkeypatch.setenv("CXX", "g++")
    monkeypatch.setenv("OPSPEC_CXXFLAGS", f"-fopt-info-vec-optimized={remarks}")
    operator, source = compile_spec(f"out = sorted([{WINDOW}])[24]", BORDER, channels=3), image(9, 90, 3)
    assert cpu_sources(operator, source)[0].count("\n") > 3000
    check_on_cpu(operator, source)
    assert "loop vectorized" in remarks.read_text()
