"""`--strict`, and what `opspec approve` records."""

import json
from pathlib import Path

import pytest

from support import python, spec_text

WAIVE = "approve", "probe", "--waive", "test.cited", "--reason"
REFERENCE = Path("specs/references/probe.py")


@pytest.fixture
def status(cli):
    cli("init")
    extra = "since: 1\noracle: {cites: A standard in words}"
    Path("specs/probe.yaml").write_text(spec_text("out = 255 - src", extra, channels="1"))
    REFERENCE.write_text("def reference(src):\n    return ~src\n")
    cli("generate")

    def of(check, *flags):
        domain = "support" if check == "contract.approved" else "test"
        phase = "done" if domain == "support" else "review"
        text = cli("check", "probe", "--phase", phase, "--domain", domain, "--run", "--format", "json", *flags)[1]
        report = json.loads(text)
        return next(each["status"] for each in report["findings"] if each["id"] == check), report["verdict"]

    return of


def test_strict_turns_what_needs_a_person_into_a_gap_unless_it_is_waived(cli, status):
    assert [status("test.cited", *flags)[0] for flags in ((), ("--strict",))] == ["MANUAL", "GAP"]
    assert status("contract.approved", "--strict")[0] == "MANUAL"
    assert cli(*WAIVE, "No <b>library</b>\nhas it.")[0] == 0
    found, verdict = status("test.cited", "--strict")
    assert (found, "rests on a waiver of test.cited (No <b>library</b> has it.)" in verdict) == ("WAIVED", True)
    assert "`test.cited`: No &lt;b&gt;library&lt;/b&gt; has it." in Path("generated/probe/README.md").read_text()
    assert cli("generate", "--check")[0] == cli("approve", "probe")[0] == 0
    assert status("test.cited", "--strict")[0] == "WAIVED"


def test_a_waiver_falls_with_the_contract_that_it_was_given_for(cli, status):
    cli(*WAIVE, "No library has it.")
    REFERENCE.write_text("def reference(src):\n    return 255 - src\n")
    assert status("test.cited", "--strict")[0] == "GAP"
    assert "the waiver of test.cited is gone" in cli("approve", "probe")[1]
    assert status("test.cited", "--strict")[0] == "GAP"


@pytest.mark.parametrize(
    "flags",
    [
        ["--waive", "test.gold", "--reason", "Please."],
        ["--waive", "test.cited"],
        ["--reason", "Why."],
        [*WAIVE[2:], " "],
    ],
)
def test_a_waiver_needs_a_check_that_can_be_waived_and_a_reason(cli, status, flags):
    assert cli("approve", "probe", *flags)[0] == 2
    assert not Path("specs/approvals").exists()


@pytest.mark.parametrize("text", ["import nowhere\ndef reference(src): ...", "def other(src): ...", "def reference(:"])
def test_a_reference_that_does_not_load_cannot_be_approved(cli, status, text):
    REFERENCE.write_text(text)
    code, printed = cli("approve", "probe")
    assert (code, "cannot be approved" in printed, Path("specs/approvals").exists()) == (2, True, False)


def test_approval_pins_what_a_reference_imports_or_reads(cli, status):
    files = {"specs/references/beside.py": "import deep", "deep.py": "", "rare.py": "", "top.txt": "255"}
    for name, text in files.items():
        Path(name).write_text(text)
    body = "    if src.size == 123457:\n        import rare\n    return int(open('top.txt').read()) - src\n"
    REFERENCE.write_text(f"import beside\ndef reference(src):\n{body}")
    assert cli("approve", "probe")[0] == 0
    assert set(json.loads(Path("specs/approvals/probe.json").read_text())["files"]) == set(files)
    assert status("contract.approved")[0] == "PASS"
    Path("rare.py").write_text("# changed")
    assert status("contract.approved")[0] == "GAP"


@pytest.mark.parametrize("text", ["raise RuntimeError('two CuPys')", "raise OSError('no libcudart')", ""])
def test_a_broken_cupy_is_a_finding(status, tmp_path, text):
    (tmp_path / "broken/cupy").mkdir(parents=True)
    (tmp_path / "broken/cupy/__init__.py").write_text(text)
    code = """
        import sys; sys.path.insert(0, "broken")
        from opspec.cli import main
        for flags in ([], ["--backend", "cuda"]):
            try:
                main(["check", "probe", "--phase", "review", "--domain", "test", "--run", *flags])
            except SystemExit as exit:
                print("exit", exit.code)
    """
    plain, demanded = python(code).split("exit 0")
    assert "CuPy is installed, but broken" in plain
    assert "CuPy is installed, but broken" in demanded and demanded.endswith("exit 1\n")
