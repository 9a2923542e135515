"""The committed negative cases: each breaks one rule, and gets that rule's code."""

import json

import pytest

from opspec import ops
from opspec.cases.negatives import outcome
from opspec.spec.project import catalogue, spec_files


@pytest.mark.parametrize("stem", [path.stem for path in spec_files(catalogue().specs)])
def test_each_bad_call_is_refused_with_its_code(stem):
    document = json.loads((catalogue().generated / stem / "negatives.json").read_text())
    operator, valid = getattr(ops, stem), document["valid"]
    assert outcome(operator, valid) == "accepted"
    got = {case["name"]: outcome(operator, valid | case) for case in document["cases"]}
    assert got == {case["name"]: case["code"] for case in document["cases"]}
    for line in operator.specs[0].definition.requires:
        assert got[f"{operator.specs[0].name} requires {line}"] == "requires"
