"""The manual's code runs, and its links lead somewhere."""

import re
from pathlib import Path

import numpy as np
import pytest

import opspec
from support import ROOT, image, run, spec_text
from tools.manual.tutorial import follow

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", ["README.md", "docs/python.md", "docs/fusion.md", "docs/pipelines.md"])
def test_python_examples_run(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for block in blocks(name, "python"):
        if "from_torchvision" not in block:  # the frameworks' tests run those
            exec(block, names)
    assert "ops" in names


def test_the_recipes_run(cli):
    names = {}
    for block in blocks("docs/recipes.md", "python"):
        exec(block, names)
    (command,) = blocks("docs/recipes.md", "sh")
    assert cli(*command.split()[1:])[0] == 0
    assert "class OpServe" in Path("serve/include/OpServe.hpp").read_text()


def test_the_map_of_names_has_every_operator_and_no_other():
    ours = " ".join(re.findall(r"^\| (`.*?) \|", (ROOT / "docs/names.md").read_text(), re.MULTILINE))
    inverses = {"hsv_to_rgb", "lab_to_rgb", "ycrcb_to_rgb"}
    assert {*re.findall(r"`(\w+)`", ours), *inverses} == {path.stem for path in (ROOT / "specs").glob("*.yaml")}


@pytest.mark.parametrize("semantics", blocks("docs/language.md", "python"))
def test_semantics_examples_compile_and_agree(compile_spec, semantics):
    operator, source = compile_spec(semantics), image(20, 40, 3)
    assert np.array_equal(run(operator, "emulated", source), run(operator, "numpy", source))


@pytest.mark.parametrize("text", blocks("docs/language.md", "yaml") + blocks("README.md", "yaml"))
def test_spec_examples_load(tmp_path, text):
    (tmp_path / "example.yaml").write_text(text if "opspec: 1" in text else spec_text("", text, channels="3"))
    assert opspec.load(tmp_path / "example.yaml").specs[0].definition.summary


def test_the_tutorial_runs_and_prints_what_it_shows(cli):
    def without_numbers(text):
        return re.sub(r"\d+", "0", text)  # which pixel the gate picks may change with its cases

    verdicts = []
    for arguments, shown in follow((ROOT / "docs/tutorial.md").read_text()):
        status, printed = cli(*arguments)
        assert status == (1 if "GAP" in shown else 0), printed
        assert [line for line in shown.splitlines() if without_numbers(line) not in without_numbers(printed)] == []
        verdicts += [status] * (arguments[0] == "check")
    assert verdicts == [1, 0]
