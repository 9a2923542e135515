"""What the site's build does for pages and operators that it has never seen. `make docs` builds the real ones."""

import numpy as np
import pytest

from opspec import ops
from opspec.spec.model import snake_case
from support import ROOT
from tools.manual import links, scenes
from tools.manual.demonstrations import demonstrate, stagings


def test_links_that_leave_docs_lead_to_pages_of_the_site(tmp_path):
    files = {
        "README.md": "[a](docs/a.md#top) [flip](generated/flip/README.md) [lost](lost.md) `v[0](README.md)`",
        "docs/a.md": "[home](../README.md) ![chart](chart.svg) [code](../examples/use.py) [web](https://example.com)",
        "docs/chart.svg": "<svg/>",
        "generated/flip/README.md": "[a](../../docs/a.md)",
        "examples/use.py": "print(1)",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    pages = links.gather(tmp_path, [tmp_path / "README.md"])
    assert "```python\nprint(1)\n```" in pages.pop("repository/examples/use.py.md")
    assert pages == {
        "index.md": "[a](a.md#top) [flip](operators/flip.md) [lost](lost.md) `v[0](README.md)`",
        "a.md": "[home](index.md) ![chart](chart.svg) [code](repository/examples/use.py.md) [web](https://example.com)",
        "operators/flip.md": "[a](../a.md)",
    }


def test_every_staging_is_of_an_operator():
    assert [name for name in stagings() if not (ROOT / f"specs/{snake_case(name)}.yaml").is_file()] == []


def test_a_picture_is_the_result_of_its_caption():
    shown = demonstrate(ops.lut.specs[0])
    names = {"lut": ops.lut, **{panel.name: panel.array for panel in shown.panels[:-1]}}
    exec(shown.call, names)
    assert np.array_equal(shown.panels[-1].view.picture, names["out"])
    assert not np.array_equal(names["out"], scenes.photo())


@pytest.mark.parametrize(
    ("semantics", "extra", "support"),
    [
        ("out = src * gain", "params: {gain: {type: float, min: 1, max: 2}}", {"dtypes": "bfloat16"}),
        ("out = src[y + 500, x]", "requires: src.height > 600\nbench: {height: 700, width: 90}", {}),
        ("out = src - other", "inputs: {src: , other: {dtype: uint16}}", {"dtypes": "int16", "channels": "5"}),
        ("out = src[y, x + 9]", "", {"channels": "2], layouts: [NCHW"}),
    ],
    ids=["required-param", "larger-than-the-photo", "second-input", "planar-batches-only"],
)
def test_a_new_operator_gets_a_picture_from_its_spec_alone(compile_spec, semantics, extra, support):
    picture = demonstrate(compile_spec(semantics, extra, **support).specs[0]).panels[-1].view.picture
    assert max(picture.size) <= scenes.WIDTH
    assert len(np.unique(picture)) > 50
