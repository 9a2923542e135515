"""From an empty folder to a done operator."""

import re
import sys

import pytest
import typer
import yaml

from instructions import HOW_TO, commands, write_files
from opspec import __version__
from opspec.cli import app
from support import ROOT

SKILLS = sorted((ROOT / ".agents/skills").glob("*/SKILL.md"))


def test_new_makes_a_skeleton_that_builds_and_is_not_done(cli, tmp_path):
    assert cli("new", "clahe")[0] == 2
    cli("init")
    assert (tmp_path / ".claude/skills/make-op/SKILL.md").is_file()
    assert cli("new", "clahe")[0] == 0
    assert "name: Clahe" in (tmp_path / "specs/clahe.yaml").read_text()
    status, text = cli("check", "Clahe", "--phase", "scaffold")
    assert (status, "TODO(make-op): call the library function" in text) == (0, True)
    assert "GAP     scaffold.todo" in cli("check", "Clahe", "--domain", "docs")[1]


def test_a_bare_spec_is_manual_only_when_asked(cli):
    cli("init")
    cli("new", "box-blur", "--bare")
    assert cli("check", "BoxBlur", "--phase", "scaffold")[0] == 1
    status, text = cli("check", "box_blur", "--phase", "scaffold", "--bare")
    assert (status, "MANUAL  spec.oracle" in text) == (0, True)
    assert cli("approve", "box_blur")[0] == 2


def test_nothing_is_ever_overwritten(cli, tmp_path):
    (tmp_path / ".claude/skills/mine").mkdir(parents=True)
    cli("init")
    assert (tmp_path / ".claude/skills/review-op/SKILL.md").is_file()
    mine = [tmp_path / ".agents/skills/make-op/SKILL.md", tmp_path / "specs/thing.yml"]
    for path in mine:
        path.write_text("mine")
    assert cli("init") == (0, "Everything is in place already.\n")
    assert [cli("new", name)[0] for name in ("Thing", "../evil", "3d", "class")] == [2] * 4
    assert [path.read_text() for path in mine] == ["mine"] * 2
    assert not list((tmp_path / "specs").glob("*.yaml"))


def test_looking_around(cli):
    assert "Compositor" in cli("list")[1]
    assert "C++ compiler" in cli("doctor")[1]
    assert "kernel 1: sum src uint8x1 -> table" in cli("show", "clahe")[1]
    assert "in [0, 65025]" in cli("show", "compositor", "--ir")[1]
    assert (
        "__global__" in cli("show", "BoxBlur", "--source", "--dtype", "f32", "--layout", "chw", "--set", "ksize=5")[1]
    )
    assert cli("show", "invert", "--dtype", "int32")[0] == cli("show", "box_blur", "--set", "ksize=4")[0] == 2


@pytest.mark.parametrize("path", SKILLS, ids=lambda path: path.parent.name)
def test_a_skill_has_valid_front_matter_and_links(path):
    _, header, body = path.read_text().split("---\n", 2)
    fields = yaml.safe_load(header)
    assert set(fields) == {"name", "description"}
    assert fields["name"] == path.parent.name
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", fields["name"])
    assert 0 < len(fields["description"]) <= 1024
    assert len(body.splitlines()) < 500
    assert all((path.parent / link).is_file() for link in re.findall(r"\]\((.*?)\)", body))


@pytest.mark.parametrize(
    "path", [*SKILLS, ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: str(path)[-28:]
)
def test_every_command_parses(path):
    found = commands(path.read_text())
    for _, name, *arguments in found:
        typer.main.get_command(app).commands[name].make_context(name, arguments)
    assert found or path not in SKILLS


def test_the_five_skills_are_where_both_agents_look():
    names = ["make-op", "make-op-scaffold", "make-op-verify", "optimize-op", "review-op"]
    assert sorted(path.name for path in (ROOT / ".claude/skills").iterdir()) == names


def test_the_how_to_runs_as_written(cli, tmp_path):
    for section in HOW_TO.split("\n## "):
        write_files(section, tmp_path)
        for command in commands(section):
            status, text = cli(*command[1:])
            assert status == 0, text
    assert "Sepia: done" in cli("check", "sepia", "--run", "--require-approval")[1]


def test_init_leaves_no_dead_link(cli, tmp_path):
    cli("init")
    links = [
        page.parent / target
        for page in (tmp_path / ".agents").rglob("*.md")
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert tmp_path / ".agents/guidance/LANGUAGE.md" in links
    assert [link for link in links if not link.is_file()] == []


def test_doctor_fits_a_narrow_terminal_and_tables_are_not_padded(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    text = cli("doctor")[1]
    assert "OpenCV: not installed: install opspec's `oracles` extra" in text
    assert max(len(line) for line in text.splitlines() if "/" not in line and "sm_" not in line) <= 80
    assert not re.search(r" $", text + cli("list")[1], re.MULTILINE)


def test_help_is_not_cut_short_and_there_is_a_version(cli):
    assert "..." not in cli("--help")[1].partition("Commands:")[2]
    assert cli("--version") == (0, f"opspec {__version__}\n")


def test_generate_says_that_one_mistake_stopped_it(cli, tmp_path):
    cli("init")
    cli("new", "sound")
    (tmp_path / "specs/broken.yaml").write_text("opspec: 1")
    status, text = cli("generate")
    assert (status, "Nothing was written" in text) == (1, True)
    assert cli("generate", "sound")[0] == 0
