"""Faults planted in specs, references, generated files and the compiler. Each must trip its own check."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from opspec.api.latch import Latched
from opspec.authoring.regenerate import plan_changes
from opspec.codegen.emit.writer import KernelWriter
from opspec.errors import BackendUnavailable
from opspec.gate.checks import CHECKS
from opspec.gate.findings import Status
from opspec.gate.judge import examine, judge
from opspec.gate.subject import Request, Subject
from opspec.ir.nodes import Range
from opspec.plan import encoding
from opspec.spec.approval import approve
from opspec.spec.loader import load_spec
from opspec.spec.project import Project, catalogue
from opspec.toolchain import cxx
from support import spec_text
from wrong_kinds import KINDS

SPEC = """\
opspec: 1
name: Gain
summary: Multiply.
since: 0.1.0
support: {dtypes: [uint8, float32], channels: [3]}
options:
  mode: {values: [plain, halved], default: plain, doc: Whether to halve.}
params:
  gain: {type: float, min: -8, max: 8, default: 1.5, doc: The factor.}
semantics: |
  scaled = src * gain
  out = scaled * 0.5 if mode == "halved" else scaled
oracle:
  cites: numpy.multiply
examples:
  - {src: [[[1, 3, 200]]], out: [[[2, 4, 255]]]}
"""
REFERENCE = """\
import numpy as np


def reference(src, *, gain, mode):
    scaled = np.multiply(src.astype(np.float32), np.float32(gain))
    if mode == "halved":
        scaled = scaled * np.float32(0.5)
    return scaled if src.dtype.kind == "f" else np.clip(np.rint(scaled), 0, 255).astype(np.uint8)
"""
GAIN, ITS_REFERENCE, COMPOSITOR = "specs/gain.yaml", "specs/references/gain.py", "specs/compositor.yaml"
PRODUCT = "np.multiply(src.astype(np.float32), np.float32(gain))"
BY_HAND = "src.astype(np.float32) * np.float32(gain)"
CITES = "  cites: numpy.multiply\n"


@dataclass(frozen=True)
class Fault:
    """`where` is a file, or `kernel` or `prelude` for the compiler's own text. `words` must be in the finding."""

    check: str
    where: str
    old: str
    new: str
    words: str = ""
    operator: str = "gain"
    status: Status = Status.GAP


def in_semantics(expression, words="at fault: the spec"):
    return Fault("test.gold", GAIN, "scaled = src * gain", f"scaled = {expression}", words)


FAULTS = {
    "misspelt key": Fault("spec.parses", GAIN, "summary", "sumary", "did you mean"),
    "typo in an option's value": Fault("spec.parses", GAIN, '== "halved"', '== "halfed"', "is never"),
    "type error in one cell": Fault("spec.types", GAIN, "scaled * 0.5", "src >> 1", "float32x3,mode=halved"),
    "no oracle": Fault("spec.oracle", GAIN, "oracle:\n" + CITES, ""),
    "needless excuse": Fault("spec.planar", GAIN, "[3]}", "[3], planar_not_applicable: Too hard.}"),
    "unused param": Fault("spec.used", GAIN, "src * gain", "src", "gain", status=Status.RECOMMENDATION),
    "wrong file name": Fault("scaffold.name", GAIN, "name: Gain", "name: Boost"),
    "reference lacks an argument": Fault("scaffold.reference", ITS_REFERENCE, "gain, mode", "gain", "mode"),
    "reference outside the project": Fault(
        "scaffold.reference", GAIN, CITES, CITES + "  reference: ../../x.py\n", "outside"
    ),
    "missing generated file": Fault("scaffold.generated", "generated/gain/bench.json", "", "", "bench.json"),
    "kernel that does not build": Fault("scaffold.builds", "kernel", "struct Buffers {", "struct Buffers { oops"),
    "marker left": Fault("scaffold.todo", ITS_REFERENCE, "import numpy as np", "import numpy as np  # TODO(make-op)"),
    "cell dodged by requires": Fault(
        "support.accepts", GAIN, "semantics:", "requires: [not src.is_float]\nsemantics:", "float32"
    ),
    "truncation": in_semantics("src * gain if src.is_float else trunc(src * gain)"),
    "swapped channels": in_semantics("src[::-1] * gain"),
    "wrong for one value": in_semantics("(78 if src == 77 and src.is_float else src) * gain"),
    "wrong for one param": in_semantics("src * (gain + (gain == 6.25))"),
    "wrong at one width": in_semantics("src * (gain + (src.width == 1234))"),
    "wrong far down": in_semantics("src * (gain + (y > 3000))"),
    "wrong for NaN": in_semantics("max(src, -inf) * gain"),
    "wrong for subnormals": in_semantics("(src if abs(src) > 1e-38 or src == 0 or isnan(src) else 0) * gain"),
    "wrong at another option": Fault("test.gold", GAIN, "scaled * 0.5", "scaled * 0.51", "mode=halved"),
    "wrong output dtype": Fault(
        "test.gold", GAIN, "semantics:", "output: {dtype: float32}\nsemantics:", "the reference uint8"
    ),
    "reference that raises": Fault(
        "test.gold", ITS_REFERENCE, "    if mode", "    assert gain > 0\n    if mode", "line 6"
    ),
    "reference that hangs": Fault(
        "test.gold", ITS_REFERENCE, "    if mode", "    while True:\n        pass\n    if mode", "more than 3 s"
    ),
    "reference that exits": Fault(
        "test.gold", ITS_REFERENCE, "    if mode", "    __import__('os')._exit(0)\n    if mode", "ended"
    ),
    "missing library": Fault("test.gold", GAIN, "numpy.multiply", "no_such_library.multiply", "install the package"),
    "cited function never called": Fault("test.cited", ITS_REFERENCE, PRODUCT, BY_HAND, "on 0 of"),
    "cited result ignored": Fault(
        "test.cited", ITS_REFERENCE, PRODUCT, f"({PRODUCT}, {BY_HAND})[1]", "does not depend"
    ),
    "cited result used at one param only": Fault(
        "test.cited",
        ITS_REFERENCE,
        "    if mode",
        f"    scaled = scaled if gain == 1.5 else {BY_HAND}\n    if mode",
        "mostly",
    ),
    "cited result snapped to the reference's own": Fault(
        "test.cited",
        ITS_REFERENCE,
        "    if mode",
        f"    own = {BY_HAND}\n    scaled = np.where(abs(own - scaled) <= 1 + abs(own) / 9, own, scaled)\n    if mode",
        status=Status.MANUAL,
    ),
    "tiny domain": Fault("spec.oracle", GAIN, CITES, CITES + "  domain: {max_size: 2, reason: Hm.}\n", "at least 4000"),
    "reference reads a sibling": Fault(
        "test.independent", ITS_REFERENCE, "import numpy", "open('specs/gain.yaml')\nimport numpy", "another file"
    ),
    "tolerance of a tenth": Fault(
        "test.strength", GAIN, CITES, CITES + "  tolerance: {abs: 26, reason: Hm.}\n", "a tenth too dark"
    ),
    "oracle in words": Fault("test.cited", GAIN, "numpy.multiply", "ISO 1234", status=Status.MANUAL),
    "reference imports opspec": Fault(
        "test.independent", ITS_REFERENCE, "import numpy", "import opspec\nimport numpy", "imports"
    ),
    "hidden import": Fault(
        "test.independent",
        ITS_REFERENCE,
        "    if mode",
        "    try:\n        __import__('ops' + 'pec')\n    except Exception:\n        pass\n    if mode",
    ),
    "reference starts a process": Fault(
        "test.independent", ITS_REFERENCE, "import numpy", "__import__('os').system('true')\nimport numpy", "process"
    ),
    "wrong example": Fault("test.examples", GAIN, "[2, 4, 255]", "[2, 5, 255]", "got [2, 4, 255]"),
    "tail skipped": Fault(
        "test.kernels",
        "kernel",
        "if (index >= (u32)args.edge_pixels",
        "if (index + 1 >= (u32)args.edge_pixels",
        "at fault: the compiler",
    ),
    "rounding half up": Fault(
        "test.kernels", "prelude", "f32_bits(value + 12582912.0f)", "(u32)(value + 0.5f)", "at fault: the compiler"
    ),
    "unaligned tail dropped": Fault(
        "test.layouts",
        "prelude",
        "if (past & 1) store<u8>(at + 4 * count - 1",
        "if (past == 3) store<u8>(at + 4 * count - 1",
    ),
    "sample's record mixed up": Fault("test.batches", "prelude", "records[index / blocks * record_step]", "records[0]"),
    "store before the output": Fault(
        "test.memory", "kernel", "i32 y, i32 x) {\n", "i32 y, i32 x) {\n    ((u8**)&buffers)[1][-1] = 0;\n", "outside"
    ),
    "input overwritten": Fault(
        "test.memory", "kernel", "    return true;", "    ((u8**)&buffers)[0][0] = 1;\n    return true;", "input"
    ),
    "cases that cannot run": Fault("test.coverage", "kernel", "bool run_0(", "bool oops(", "never ran"),
    "one wrong triple": Fault(
        "test.proof",
        COMPOSITOR,
        "  if compat",
        "  blend += 255 * (base[:3] * 65536 + overlay[:3] * 256 + alpha == 0x11C963)\n  if compat",
        "at fault: the spec",
        operator="compositor",
    ),
    "loose tolerance": Fault(
        "test.strength", GAIN, CITES, CITES + "  tolerance: {abs: 255, reason: Close enough.}\n", "let through"
    ),
    "bench skips a dtype": Fault(
        "bench.coverage", GAIN, "semantics:", "bench: [{dtypes: uint8}]\nsemantics:", "float32"
    ),
    "edited kernel": Fault("docs.drift", "generated/gain/kernel.cu", "return true", "return false", "kernel.cu"),
    "edited negatives": Fault(
        "docs.drift", "generated/gain/negatives.json", "param-range", "requires", "negatives.json"
    ),
    "spec changed after generate": Fault("docs.drift", GAIN, "Multiply.", "Scale.", "README.md"),
    "not in the release notes": Fault(
        "docs.listed", "generated/release-notes.md", "[Gain]", "[Other]", "release-notes"
    ),
    "undocumented param": Fault("docs.explained", GAIN, ", doc: The factor.", "", status=Status.RECOMMENDATION),
    "matrix narrowed": Fault("contract.approved", GAIN, "[uint8, float32]", "[uint8]", "lost float32x3"),
    "cell excluded": Fault("contract.approved", GAIN, "[3]}", "[3], exclude: {layout: CHW}}", "lost uint8x3 CHW"),
    "tolerance added": Fault(
        "contract.approved", GAIN, CITES, CITES + "  tolerance: {ulp: 1, reason: Hm.}\n", "from bit-exact to ulp 1"
    ),
    "domain narrowed": Fault(
        "contract.approved", GAIN, CITES, CITES + "  domain: {finite: true, reason: Hm.}\n", "finite"
    ),
    "bound narrowed": Fault("contract.approved", GAIN, "max: 8", "max: 2", "`max` of `gain` fell"),
    "requires added": Fault("contract.approved", GAIN, "semantics:", "requires: [gain > 0]\nsemantics:", "gain > 0"),
    "option value dropped": Fault("contract.approved", GAIN, "[plain, halved]", "[plain]", "lost the value halved"),
    "reference bent": Fault("contract.approved", ITS_REFERENCE, "np.rint", "np.trunc", "the reference changed"),
    "damaged approval": Fault("contract.approved", "specs/approvals/gain.json", '"cells"', '"sells"', "cannot be read"),
    "matrix widened": Fault("contract.approved", GAIN, "[3]}", "[3, 4]}", status=Status.RECOMMENDATION),
}
PATCHED_CHECKS = {"support.refuses", "test.gpu", "test.latch", "bench.cubin", "test.libraries"}


def test_a_value_whose_library_is_missing_is_not_run_and_under_strict_a_gap(cli):
    cli("init")
    extra = "options: {how: {values: [ours, theirs], default: ours}}\n"
    extra += "oracle: {call: '{ours: numpy.invert(src), theirs: absent_library.invert(src)}[how]'}"
    Path("specs/probe.yaml").write_text(spec_text("out = 255 - src", extra))
    for flags, status in (((), "NOT-RUN"), (("--strict",), "GAP")):
        text = cli("check", "probe", "--phase", "review", "--domain", "test", *flags)[1]
        assert f"{status} test.libraries not checked: how=theirs needs absent_library" in " ".join(text.split())


@pytest.fixture(scope="module")
def sound_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sound"))
    (project.specs / "references").mkdir(parents=True)
    (project.root / GAIN).write_text(SPEC)
    (project.root / ITS_REFERENCE).write_text(REFERENCE)
    for name in (COMPOSITOR, "specs/references/compositor.py"):
        shutil.copy(catalogue().root / name, project.root / name)
    plan_changes(project).apply()
    approve(load_spec(project.root / GAIN))
    return project


@pytest.fixture
def project(sound_project, tmp_path):
    return Project(shutil.copytree(sound_project.root, tmp_path / "project"))


def finding(project, check_id, operator="gain", **request):
    subject = Subject(project, project.specs / f"{operator}.yaml", Request(run=True, **{"backend": "cpu", **request}))
    try:
        return examine(next(check for check in CHECKS if check.id == check_id), subject)
    finally:
        subject.close()


def plant(fault, project, monkeypatch):
    if fault.where == "kernel":
        finish = KernelWriter.finish

        def faulty(*arguments):
            kernel = finish(*arguments)
            return replace(kernel, source=kernel.source.replace(fault.old, fault.new))

        monkeypatch.setattr(KernelWriter, "finish", faulty)
    elif fault.where == "prelude":
        text = cxx.prelude()
        assert fault.old in text
        monkeypatch.setattr(cxx, "prelude", lambda: text.replace(fault.old, fault.new))
    elif fault.old:
        text = (project.root / fault.where).read_text()
        assert fault.old in text
        (project.root / fault.where).write_text(text.replace(fault.old, fault.new, 1))
    else:
        (project.root / fault.where).unlink()


def test_the_operator_is_done_before_any_fault_is_planted(project):
    report = judge(project, project.root / GAIN, Request(run=True, backend="cpu", require_approval=True))
    others = {"test.gpu", "test.latch", "test.finite", "test.tolerance", "test.cited", "test.libraries"}
    assert {each.id for each in report.findings if each.status is not Status.PASS} == others
    assert report.verdict.startswith(
        "done; rests on a proof at 2 of 4 combinations of cell and options; the GPU kernel"
    )
    assert "MANUAL: the oracle is not direct" in report.verdict


@pytest.mark.parametrize("name", FAULTS)
def test_the_expected_check_catches_it(project, monkeypatch, name):
    fault = FAULTS[name]
    if "hangs" in name:
        monkeypatch.setenv("OPSPEC_REFERENCE_SECONDS", "3")
    plant(fault, project, monkeypatch)
    found = finding(project, fault.check, fault.operator)
    text = "\n".join([found.summary, *found.evidence, found.fix])
    assert found.status is fault.status, text
    assert fault.words in text
    assert found.fix
    assert str(project.root) not in text


def test_every_check_has_a_test_in_which_it_fails():
    assert {fault.check for fault in (*FAULTS.values(), *KINDS.values())} | PATCHED_CHECKS == {
        check.id for check in CHECKS
    }


def test_the_wrong_triple_is_shrunk_to_its_one_pixel(project, monkeypatch):
    plant(FAULTS["one wrong triple"], project, monkeypatch)
    evidence = "\n".join(finding(project, "test.proof", "compositor").evidence)
    assert "pixel (y=0, x=0)" in evidence
    assert (
        "base = [[[17, 0, 0, 0]]]" in evidence
        or "base = [[[0, 17, 0, 0]]]" in evidence
        or "base = [[[0, 0, 17, 0]]]" in evidence
    )
    assert ", 99]]]" in evidence


def test_a_runtime_that_accepts_anything_is_caught(project, monkeypatch):
    write_param = encoding._PlanWriter._param
    monkeypatch.setattr(encoding, "refusal", lambda *_: None)
    monkeypatch.setattr(
        encoding._PlanWriter, "_param", lambda self, slot: write_param(self, replace(slot, bounds=Range(-1e30, 1e30)))
    )
    assert "gain: above max: wanted param-range, got accepted" in finding(project, "support.refuses").evidence


def test_few_kernels_says_what_it_left_out_and_still_sees_a_wrong_compiler(project, monkeypatch):
    report = judge(project, project.root / GAIN, Request(run=True, backend="cpu", few_kernels=True))
    statuses = {each.id: each.status for each in report.findings}
    assert (statuses["test.coverage"], statuses["test.batches"]) == (Status.NOT_RUN, Status.PASS)
    assert report.verdict.startswith("done; only a sample of the kernels was built")
    plant(FAULTS["sample's record mixed up"], project, monkeypatch)
    assert finding(project, "test.batches", few_kernels=True).status is Status.GAP


def test_a_latch_that_copies_nothing_is_caught(project, monkeypatch):
    push = Latched.push
    monkeypatch.setattr(Latched, "push", lambda node, base=None, **_: None if base is None else push(node, base=base))
    assert finding(project, "test.latch", "compositor").status is Status.GAP


def test_spills_are_caught(project, monkeypatch):
    """Forty-nine values must be alive at once, in a kernel that is allowed 32 registers."""
    semantics = "out = sorted([src[y + j, x + i] for j in range(7) for i in range(7)])[24]"
    (project.specs / "probe.yaml").write_text(spec_text(semantics, dtypes="int32", channels="1"))
    plant(Fault("", "kernel", "OPSPEC_BLOCK(128)", "__launch_bounds__(1024, 2)"), project, monkeypatch)
    found = finding(project, "bench.cubin", "probe")
    assert (found.status, found.summary) == (Status.GAP, "kernels spill registers")


def test_demanding_a_gpu_that_is_not_there_is_a_gap(project, monkeypatch):
    def no_device():
        raise BackendUnavailable("no CUDA device is usable")

    monkeypatch.setattr("opspec.api.gpu.device_count", no_device)
    assert finding(project, "test.gpu", backend=None).status is Status.NOT_RUN
    assert finding(project, "test.gpu", backend="cuda").status is Status.GAP


def write_operator(project, semantics, cites, body, extra=""):
    text = spec_text(semantics, f"{extra}\noracle: {{cites: {cites}}}", channels="1")
    (project.specs / "probe.yaml").write_text(text)
    lines = "".join(f"    {line}\n" for line in body)
    (project.specs / "references/probe.py").write_text(f"import cv2\nimport numpy as np\ndef reference(src):\n{lines}")


def test_a_reduction_that_rounds_wrongly_on_few_images_is_caught(project):
    semantics = "low, high = minimum(src), maximum(src)\nout = f64(src - low) * 255 / (high - low)"
    write_operator(project, semantics, "cv2.normalize", ["return cv2.normalize(src, None, 0, 255, cv2.NORM_MINMAX)"])
    assert {finding(project, "test.gold", "probe", seed=seed).status for seed in range(3)} == {Status.GAP}


def test_an_oracle_that_does_nothing_needs_a_person(project):
    write_operator(project, "out = src // 3", "numpy.copy", ["return np.copy(src // 3)"])
    assert finding(project, "test.cited", "probe").status is Status.MANUAL


def test_a_reference_that_calls_its_oracle_twice_rests_on_it(project):
    write_operator(
        project,
        "out = src[src.height - 1 - y, src.width - 1 - x]",
        "numpy.flip",
        ["return np.flip(np.flip(src, 0), 1)"],
    )
    assert finding(project, "test.cited", "probe").status is not Status.GAP


def test_an_oracle_that_works_in_place_and_sizes_that_requires_limits_are_no_gaps(project):
    body = ["out = np.zeros_like(src)", "np.copyto(out, ~src)", "return out"]
    write_operator(project, "out = 255 - src", "numpy.copyto", body, "requires: [src.height % 3 == 0]")
    assert [finding(project, check, "probe").status for check in ("test.cited", "test.proof")] == [
        Status.MANUAL,
        Status.PASS,
    ]


def test_a_step_narrowed_after_its_pipeline_was_approved_is_caught(project):
    (project.specs / "twice.yaml").write_text(spec_text("", "pipeline: [Gain, Gain]", name="Twice", channels="3"))
    approve(load_spec(project.specs / "twice.yaml"))
    plant(FAULTS["bound narrowed"], project, None)
    assert finding(project, "contract.approved", "twice").evidence == ("`requires` gained `Gain: gain <= 2`",)


def test_a_small_domain_is_named_in_the_verdict_and_still_checked(project):
    plant(Fault("", GAIN, CITES, CITES + "  domain: {max_size: 12, reason: Hm.}\n"), project, None)
    statuses = [finding(project, check).status for check in ("spec.oracle", "test.gold", "test.cited", "test.strength")]
    assert statuses == [Status.MANUAL, Status.PASS, Status.MANUAL, Status.PASS]


def test_a_proof_does_not_pass_beside_a_failing_comparison(project):
    plant(in_semantics("src * (gain + (gain == 7.0625))"), project, None)
    assert [finding(project, check).status for check in ("test.gold", "test.proof")] == [Status.GAP] * 2


def test_what_stays_unreached_is_reported(project):
    semantics = "out = 0 if total(src) == 987_654_321 else 255 - src"
    write_operator(project, semantics, "numpy.invert", ["return np.invert(src)"])
    found = finding(project, "test.reach", "probe")
    assert (found.status, "987654321` is always false" in found.evidence[0]) == (Status.MANUAL, True)
