"""The exchange with a reference's process."""

from contextlib import closing

import pytest

from opspec.gate.reference import Reference
from opspec.spec.loader import load_spec
from opspec.spec.project import Project
from support import assert_same, image, spec_text


@pytest.mark.parametrize(("dtype", "returned"), [("uint16", "src.astype('>u2')"), ("bfloat16", "src")])
def test_an_answer_keeps_its_values(tmp_path, dtype, returned):
    project = Project(tmp_path.resolve())
    (project.specs / "references").mkdir(parents=True)
    (project.specs / "probe.yaml").write_text(spec_text("out = src", dtypes=dtype))
    (project.specs / "references/probe.py").write_text(f"def reference(src):\n    return {returned}\n")
    source = image(2, 3, 1, dtype=dtype)
    with closing(Reference(project, load_spec(project.specs / "probe.yaml"))) as reference:
        assert_same(reference([source], {}).image, source)
