"""A hint is given only when it is right."""

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.errors import suggest
from support import refusal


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
    ("name", "hint"),
    [("resze", "did you mean `resize`?"), ("blur", "box_blur"), ("watershed", "`opspec list --catalogue`")],
)
def test_a_misspelt_operator_does_not_list_the_catalogue(name, hint):
    with pytest.raises(AttributeError) as caught:
        getattr(ops, name)
    assert hint in str(caught.value)
    assert len(str(caught.value)) < 200


@pytest.mark.parametrize(("shape", "layout"), [((3, 20, 30), "CHW"), ((2, 1, 20, 30), "NCHW")])
def test_planes_with_no_layout_are_not_taken_for_many_channels(shape, layout):
    image = np.zeros(shape, np.uint8)
    assert f'layout="{layout}"' in refusal(ops.resize, image, height=4, width=5).message
    assert ops.resize(image, height=4, width=5, layout=layout.replace("CHW", "HWC")).shape[-3:] == (4, 5, 30)


def test_an_operator_looked_for_in_the_package_is_pointed_to():
    with pytest.raises(AttributeError, match=r"use `opspec\.ops\.resize`"):
        _ = opspec.resize


def test_two_settings_in_one_flag(cli):
    status, printed = cli("run", "resize", "in.png", "-o", "out", "--set", "height=3,width=3")
    assert (status, "repeat it" in printed) == (2, True)
