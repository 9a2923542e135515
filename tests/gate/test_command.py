"""`opspec check` as people and CI call it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import ROOT


@pytest.fixture
def invert(cli, tmp_path):
    cli("init")
    shutil.copy(ROOT / "specs/invert.yaml", tmp_path / "specs")
    cli("generate")
    return tmp_path / "specs/invert.yaml"


def test_two_runs_give_the_same_bytes(tmp_path):
    def report(number):
        settings = {"OPSPEC_CACHE_DIR": str(tmp_path), "PYTHONHASHSEED": str(number)}
        command = [
            sys.executable,
            ROOT / "tools/make_op.py",
            "Solarize",
            "--phase",
            "done",
            "--run",
            "--format",
            "json",
        ]
        return subprocess.run(command, env=os.environ | settings, cwd=tmp_path, capture_output=True, check=True).stdout

    first = report(1)
    assert first == report(2)
    document = json.loads(first)
    assert document["verdict"].startswith("done")
    assert document["counts"]["GAP"] == 0
    assert {"cpu", "emulated", "numpy"} <= set(document["backends"])
    assert set(document["findings"][0]) == {"id", "domain", "status", "summary", "evidence", "fix"}
    assert str(ROOT).encode() not in first


def test_without_run_nothing_is_done_and_the_reference_does_not_run(cli, invert, tmp_path):
    reference = tmp_path / "specs/references/invert.py"
    reference.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef reference(src): ...")
    invert.write_text(invert.read_text().replace("call: PIL.ImageOps.invert(src)", "cites: PIL.ImageOps.invert"))
    cli("generate")
    status, text = cli("check", "INVERT", "--phase", "done")
    assert (status, "not done" in text) == (1, True)
    status, text = cli("check", "invert", "--phase", "review")
    assert (status, "NOT-RUN test.gold" in text) == (0, True)
    assert not (tmp_path / "ran").exists()


def test_a_wrong_spec_names_the_pixel_and_its_replay_command_fails_alike(cli, invert):
    invert.write_text(invert.read_text().replace("out = ", "out = (src == 200) + "))
    status, text = cli("check", "Invert", "--phase", "review", "--domain", "test", "--run", "--backend", "emulated")
    assert status == 1
    assert "pixel (y=0, x=0): got [56], wanted [55]\n          src = [[[200]]]" in text
    replay = next(line for line in text.splitlines() if "replay:" in line).partition("replay: opspec")[2]
    status, again = cli(*shlex.split(replay))
    assert (status, "got [56], wanted [55]" in again) == (1, True)


def test_a_specs_words_stay_words_in_every_format(cli, invert, tmp_path):
    hostile = "a </testcase> | b & <script>x</script> ]]> \\a"
    invert.write_text(invert.read_text().replace("call: PIL.ImageOps.invert(src)", f'cites: "{hostile}"'))
    cli("check", "invert", "--phase", "spec", "--format", "junit", "--out", "out/report.xml")
    assert "<script>x</script>" in "".join(ElementTree.parse(tmp_path / "out/report.xml").getroot().itertext())
    assert (
        "a &lt;/testcase&gt; \\| b &amp; &lt;script&gt;"
        in cli("check", "invert", "--phase", "spec", "--format", "md")[1]
    )


def test_junit_counts_gaps_as_failures(cli, invert):
    suite = ElementTree.fromstring(cli("check", "--all", "--format", "junit")[1])[0]
    assert int(suite.get("failures")) == len(suite.findall("*/failure")) > 0


def test_approval_is_manual_unless_it_is_required(cli, invert):
    def status(*flags):
        findings = json.loads(cli("check", "invert", "--domain", "support", "--format", "json", *flags)[1])["findings"]
        return next(each["status"] for each in findings if each["id"] == "contract.approved")

    assert (status(), status("--require-approval")) == ("MANUAL", "GAP")
    assert cli("approve", "invert")[0] == 0
    assert status("--require-approval") == "PASS"


@pytest.mark.parametrize(
    "arguments",
    [
        ("check",),
        ("check", "nothing"),
        ("check", "invert", "--all"),
        ("check", "invert", "--phase", "x"),
        ("check", "invert", "--root", "no"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments):
    status, text = cli(*arguments)
    assert (status, "Traceback" in text) == (2, False)


def test_the_last_line_names_the_failed_checks(cli, invert):
    assert cli("check", "invert", "--phase", "spec")[1].endswith("Invert: passed\n")
    invert.write_text(invert.read_text().replace("summary: ", "summary: Now "))
    verdict, last = cli("check", "invert")[1].splitlines()[-2:]
    assert verdict.startswith("Invert: not done: ")
    assert last.startswith("failed checks: docs.drift, docs.listed; checks that did not run: ")
    assert "test.gold" in last
    assert cli("check", "invert", "flip")[1].endswith("failed operators: Invert, Flip\n")


def test_an_unknown_case_is_bad_usage_unless_the_spec_is_broken(cli, invert):
    status, text = cli("check", "invert", "--run", "--case", "nope")
    assert (status, text.startswith("error: there is no case `nope`")) == (2, True)
    invert.write_text("opspec: 1")
    assert cli("check", "invert", "--run", "--case", "nope")[0] == 1


def test_one_of_a_thing_is_singular(cli):
    cli("init")
    cli("new", "lone")
    spec = Path("specs/lone.yaml")
    spec.write_text(spec.read_text().replace("[1, 3, 4]", "[1]"))
    text = cli("check", "lone", "--phase", "scaffold")[1]
    assert "1 combination of" in text
    assert "1 kernel for" in text


def test_a_path_in_a_missing_folder_is_not_taken_for_a_catalogue_operator(cli):
    assert cli("show", "nowhere/invert.yaml") == (2, "error: there is no file nowhere/invert.yaml\n")
