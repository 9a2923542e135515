"""A hint is given only when it is right."""

import pytest

from opspec import ops
from opspec.errors import suggest


@pytest.mark.parametrize(
    ("word", "choices", "meant"),
    [
        ("gian", ["gain", "bias"], "gain"),
        ("Linear", ["nearest", "linear"], "linear"),
        ("heigth", ["height", "width"], "height"),
        ("interpolaton", ["interpolation", "border"], "interpolation"),
        ("GaussianBlur", ["gaussian_blur", "box_blur"], "gaussian_blur"),
        (21, [1, 2, 3, 4], None),
        ("tanh", ["atan2", "tan"], None),
        ("sinh", ["sin", "sign"], None),
        ("uint32", ["uint8", "int32"], None),
        ("rgb_to_bgr", ["rgb_to_gray", "rgb_to_hsv"], None),
        ("sigma", ["sigma_x", "sigma_y"], None),
    ],
)
def test_only_a_slip_is_corrected(word, choices, meant):
    listed = f"choose from {', '.join(map(str, choices))}"
    assert suggest(word, choices) == (f"did you mean `{meant}`?" if meant else listed)


@pytest.mark.parametrize(
    ("name", "hint"), [("resze", "did you mean `resize`?"), ("blur", "box_blur"), ("watershed", "`opspec list`")]
)
def test_a_misspelt_operator_does_not_list_the_catalogue(name, hint):
    with pytest.raises(AttributeError) as caught:
        getattr(ops, name)
    assert hint in str(caught.value)
    assert len(str(caught.value)) < 200
