"""Generated files: reproducible, checked for drift, and safe with any words."""

import ast
import json
import os
import subprocess
import sys

import pytest

from opspec import ops
from opspec.artifacts.pages import operator_page
from opspec.artifacts.stub import stub
from opspec.spec import yaml_reader
from opspec.spec.loader import load_spec
from opspec.spec.project import catalogue, spec_files
from support import ROOT, image, spec_text


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_check_finds_drift_and_generate_mends_it(cli, tmp_path):
    cli("init")
    cli("new", "thing")
    clean = snapshot(tmp_path)
    assert cli("generate", "--check")[0] == 0
    (tmp_path / "generated/thing/kernel.cu").write_text("edited")
    status, text = cli("generate", "--check")
    assert (status, "generated/thing/kernel.cu" in text) == (1, True)
    subprocess.run([sys.executable, "-m", "opspec", "generate"], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True)
    assert snapshot(tmp_path) == clean


def test_a_removed_specs_files_go_and_other_files_stay(cli, tmp_path):
    cli("init")
    cli("new", "thing")
    (tmp_path / "generated/thing/notes.txt").write_text("mine")
    (tmp_path / "specs/thing.yaml").unlink()
    assert cli("generate")[0] == 0
    assert [path.name for path in (tmp_path / "generated/thing").iterdir()] == ["notes.txt"]


def test_a_spec_named_unlike_its_file_keeps_its_generated_files(cli, tmp_path):
    cli("init")
    (tmp_path / "specs/BoxThing.yaml").write_text(spec_text("out = src", name="BoxThing"))
    assert cli("generate")[0] == 0
    assert cli("generate", "--check")[0] == 0


def test_a_broken_spec_writes_nothing(cli, tmp_path):
    cli("init")
    (tmp_path / "specs/good.yaml").write_text(spec_text("out = src", name="Good"))
    (tmp_path / "specs/bad.yaml").write_text(spec_text("out = scr", name="Bad"))
    before = snapshot(tmp_path)
    status, text = cli("generate")
    assert (status, "specs/bad.yaml:7:9" in text) == (1, True)
    assert snapshot(tmp_path) == before


def test_an_interrupted_write_leaves_the_old_file(cli, tmp_path, monkeypatch):
    cli("init")
    cli("new", "thing")
    spec = tmp_path / "specs/thing.yaml"
    spec.write_text(spec.read_text().replace("out = src ", "out = ~src "))
    before = snapshot(tmp_path)

    def half_written(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError("no space left")

    monkeypatch.setattr("pathlib.Path.write_bytes", half_written)
    assert cli("generate")[0] == 1
    assert snapshot(tmp_path) == before


def test_kernel_cu_holds_exactly_what_is_built():
    text = (ROOT / "generated/compositor/kernel.cu").read_text()
    frame = image(2, 8, 8, 4)
    for view in (frame, frame[:, :, ::-1]):
        (kernel,) = ops.compositor.kernels(None, view, view, backend="emulated")
        assert kernel.source in text


def test_a_specs_words_stay_words(cli, tmp_path):
    words = '*/ """ \\ <script>alert(1)</script> | [x](y) \\'
    cli("init")
    text = spec_text(
        "out = src + float", f"since: 1\nparams: {{float: {{type: int, default: 0, doc: {json.dumps(words)}}}}}"
    )
    path = tmp_path / "specs/probe.yaml"
    path.write_text(text.replace("A test.", json.dumps(words)) + f"description: {json.dumps(words)}\n")
    assert cli("generate")[0] == 0
    assert not any("<script>" in page.read_text() for page in (tmp_path / "generated").rglob("*.md"))
    call = next(
        node for node in ast.walk(ast.parse(stub([load_spec(path)]))) if getattr(node, "name", "") == "__call__"
    )
    assert ast.get_docstring(call) == words
    subprocess.run(
        ["g++", "-std=c++17", "-fsyntax-only", "-Igenerated", "-xc++", "generated/probe/kernel.cu"], check=True
    )


def test_the_schema_takes_the_catalogue_and_refuses_a_misspelt_key():
    jsonschema = pytest.importorskip("jsonschema")
    validator = jsonschema.Draft202012Validator(json.loads((ROOT / "generated/opspec.schema.json").read_text()))
    for path in spec_files(catalogue().specs):
        document, _ = yaml_reader.read(yaml_reader.decode(path.read_bytes(), path.name))
        validator.validate(document)
    with pytest.raises(jsonschema.ValidationError):
        validator.validate(document | {"sumary": ""})


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("invert", "| `src` | image | see Limitations | The input image. |"),
        ("box_blur", "| see Limitations | The input image. The `border` option says what lies past its edges. |"),
        ("dilate", "| The input image. The `border` option says what lies past its edges. |"),
        ("clahe", "| The input image. Past its edges, the border is `reflect101`. |"),
        ("remap", "| `map` | image | dtype `float32`, channels `2`, any size |"),
    ],
)
def test_a_page_explains_each_image(name, row):
    assert row in operator_page(load_spec(ROOT / f"specs/{name}.yaml"))
