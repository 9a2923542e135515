"""Files saved with a release open whole in every later one. Never edit those under `released/`."""

from pathlib import Path

import numpy as np

import opspec
from opspec.spec.approval import approval_path, contract_of, read_approval, shortfalls

RELEASED = Path(__file__).with_name("released")


def test_a_format_1_spec_and_its_approval():
    operator = opspec.load(RELEASED / "1/shift_blend.yaml")
    (spec,) = operator.specs
    approved = read_approval(approval_path(spec))
    assert shortfalls(approved, spec) == []
    assert approved.model_dump() == contract_of(spec).model_dump()
    assert operator(np.uint8([[10, 20]]), np.uint8([[100, 200]])).tolist() == [[55, 105]]
