"""A long run of numbers is sampled, and listed briefly."""

from itertools import product

from opspec import ops
from opspec.cases.long_runs import configurations_to_try, long_runs
from opspec.spec.fields import abridged
from support import image, refusal

OPTIONS = f"""
options:
  size: {{values: {list(range(1, 41))}, default: 20}}
  sign: {{values: [1, -1], default: 1}}
requires: [size < 30 or sign == 1]
"""


def test_every_value_is_tried_and_the_sampled_ones_in_every_company(compile_spec):
    (spec,) = compile_spec("out = src + sign * size", OPTIONS, dtypes="uint8, int16").specs
    tried = [each for each in configurations_to_try(spec) if not each.is_refused]
    sampled = long_runs(spec.definition)["size"]
    assert sampled == [1, 2, 3, 4, 7, 15, 20, 40]
    assert {each.options["size"] for each in tried} == set(range(1, 41))
    assert {(each.options["size"], each.dtype) for each in tried} >= set(product(sampled, ["uint8", "int16"]))
    assert {tuple(each.options.values()) for each in tried} >= set(product(sampled[:-1], [1, -1]))
    assert sum(each.options["size"] == 20 for each in tried) == 2 * 2 * 3
    assert len(tried) < 100


def test_only_a_long_even_run_is_cut_short():
    assert abridged([11, *range(15, 100, 2)]) == ["11", "15", "17", "…", "99"]
    assert abridged([3, 5, 7]) == ["3", "5", "7"]
    assert len(abridged([n * n for n in range(20)])) == 20
    assert refusal(ops.erode, image(4, 4, 1), ksize=4).message.endswith("use 3, 5, …, 99")
