"""The gate fails each wrong operator at every seed, and passes its correct twin. `make test-gate` runs these."""

import os

import pytest

from opspec.authoring.regenerate import plan_changes
from opspec.gate import approving
from opspec.gate.checks import CHECKS
from opspec.gate.findings import Status
from opspec.gate.judge import examine, judge
from opspec.gate.subject import Request, Subject
from opspec.spec.project import Project
from wrong_kinds import KINDS

SPEC = "specs/probe.yaml"
SEEDS = int(os.environ.get("SEEDS", "10"))
FEW_KERNELS = bool(os.environ.get("FEW_KERNELS"))


def write(project, kind, edits):
    files = {
        SPEC: f"opspec: 1\nname: Probe\nsummary: A test.\nsince: 1\nsupport: {kind.support}\n{kind.spec}\n"
    } | kind.files
    for old in edits:
        assert sum(text.count(old) for text in files.values()) == 1, old
    for name, text in files.items():
        for old, new in edits.items():
            text = text.replace(old, new)
        (project.root / name).parent.mkdir(parents=True, exist_ok=True)
        (project.root / name).write_text(text)


def finding(project, check_id, **request):
    subject = Subject(project, project.root / SPEC, Request(run=True, backend="cpu", **request))
    try:
        if check_id == "test.cited":  # it also judges the cases of the proof
            examine(next(check for check in CHECKS if check.id == "test.proof"), subject)
        return examine(next(check for check in CHECKS if check.id == check_id), subject)
    finally:
        subject.close()


@pytest.mark.parametrize("name", KINDS)
def test_the_twin_passes_and_the_wrong_one_fails_at_every_seed(tmp_path, name):
    project, kind = Project(tmp_path.resolve()), KINDS[name]
    write(project, kind, {})
    approving.approve(project, project.root / SPEC, dict.fromkeys(kind.waived, "The library's bits vary."))
    plan_changes(project).apply()
    request = Request(run=True, backend="cpu", strict=True, require_approval=True, few_kernels=FEW_KERNELS)
    twin = judge(project, project.root / SPEC, request)
    assert [each for each in twin.findings if each.status in (Status.GAP, Status.MANUAL)] == []
    assert "rests on" in twin.verdict and "the direct oracle" in twin.verdict

    write(project, kind, kind.edits)
    if kind.check != "contract.approved":  # the worst case: a maintainer approves it, and waives any tolerance
        approving.approve(project, project.root / SPEC, {"test.tolerance": "It looks harmless."})
    for seed in range(SEEDS):
        found = finding(project, kind.check, seed=seed, strict=not kind.is_honest)
        assert (found.status, found.did_not_run) == (Status.GAP, False), (seed, found)
        assert kind.words in " ".join([found.summary, *found.evidence])
