"""Memory is read in long rows where that can be, and short ones are asked for ahead."""

import re

import pytest

from opspec import ops
from support import check_on_cpu, cpu_sources, image


def weighted_by_column(count):
    """Each weight is too costly to compute again for every row."""
    return f"out = sum(src[y + i % 2, x] * sqrt(f32((x + i) % 97) + 0.5) for i in range({count}))"


@pytest.mark.parametrize(("arrays", "columns"), [(2, 4096), (5, 2048), (9, 512), (33, 512)])
def test_a_block_is_as_wide_as_its_arrays_allow(compile_spec, arrays, columns):
    operator = compile_spec(weighted_by_column(arrays), dtypes="float32", channels=1)
    (text,) = cpu_sources(operator, image(3, 90, 1, dtype="float32"))
    assert text.count("[LAST + 1];") == arrays
    assert f"LAST = {columns - 1};" in text
    for width in (columns - 1, columns, 2 * columns + 19):
        check_on_cpu(operator, image(35, width, 1, dtype="float32"))


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic"])
def test_the_blocks_of_a_wide_resize_meet(interpolation):
    check_on_cpu(ops.resize, image(5, 3001, 3), height=34, width=4111, interpolation=interpolation)


@pytest.mark.parametrize(("layout", "shape", "planes"), [("HWC", (9, 80, 3), 1), ("CHW", (3, 9, 80), 3)])
def test_a_window_asks_once_for_each_row_that_the_next_runs_add(compile_spec, layout, shape, planes):
    operator = compile_spec("out = max(src[y + j, x + i] for j in (-1, 0, 1) for i in (-1, 0, 1))", channels=3)
    source = image(*shape)
    (text,) = cpu_sources(operator, source, layout=layout)
    height = int(re.search(r"A run of (\d+) row", text)[1])
    asking = re.search(r"void fetch_next_rows\(.*?\n}", text, re.DOTALL)[0]
    assert height > 1
    assert asking.count("prefetch_row(") == height * planes
    assert sorted(map(int, re.findall(r"= y \+ (\d+);", asking))) == list(range(height + 1, 2 * height + 1))
    check_on_cpu(operator, source, layout=layout)


def test_one_row_at_a_time_is_left_to_the_processor():
    assert "prefetch" not in cpu_sources(ops.flip, image(9, 80, 3))[0]
