"""Do all the parts exist, and what is left to write?"""

import ast

from opspec.artifacts.generate import OPERATOR_FILES
from opspec.artifacts.kernels import kernels_of
from opspec.artifacts.text import counted
from opspec.codegen.kernel import Addressing, Target
from opspec.files import resolved
from opspec.gate.checks.base import check
from opspec.gate.checks.spec import TODO
from opspec.gate.findings import Domain, Outcome, Phase, Status, gap, not_applicable, passed
from opspec.gate.subject import Subject
from opspec.lang.syntax import assigned_names
from opspec.toolchain import cxx


@check("scaffold.name", Domain.SUPPORT, Phase.SCAFFOLD, fix="rename the file, or the operator")
def name(subject: Subject) -> Outcome:
    """The file is named after the operator: `BoxBlur` is in `box_blur.yaml`."""
    if subject.path.stem != subject.whole_spec.stem:
        return gap(f"{subject.whole_spec.name} belongs in {subject.whole_spec.stem}.yaml, not in {subject.path.name}")
    return passed(f"{subject.whole_spec.name} is in {subject.path.name}")


@check("scaffold.reference", Domain.TEST, Phase.SCAFFOLD, Phase.REVIEW, fix="write `def reference(...)` in that file")
def reference(subject: Subject) -> Outcome:
    """The reference is a file inside the project, and its `reference` takes the operator's arguments. It is parsed
    here, not run."""
    if not subject.whole_spec.definition.has_reference:
        return not_applicable("the oracle needs no Python file")
    if subject.whole_spec.definition.oracle is None and not subject.whole_spec.reference_path.exists():
        return not_applicable("there is no oracle yet")
    path, definition = resolved(subject.whole_spec.reference_path), subject.whole_spec.definition
    shown = subject.project.relative(path)
    if not path.is_relative_to(subject.project.root):
        return gap(f"the reference {shown} lies outside the project", fix="move it to specs/references/")
    try:
        body = ast.parse(path.read_bytes()).body
    except OSError:
        return gap(f"{shown} does not exist")
    except (SyntaxError, ValueError) as error:
        return gap(f"{shown} is not valid Python (line {getattr(error, 'lineno', 1)})")
    defined = [node.args for node in body if isinstance(node, ast.FunctionDef) and node.name == "reference"]
    if not defined:
        is_assigned = "reference" in assigned_names(body)
        return passed(f"{shown} sets `reference`") if is_assigned else gap(f"{shown} defines no `reference`")
    taken = {argument.arg for argument in (*defined[-1].args, *defined[-1].kwonlyargs)}
    missing = [
        each for each in (*definition.params, *definition.options) if each not in taken and not defined[-1].kwarg
    ]
    if missing:
        return gap(f"`reference` does not take {', '.join(missing)}", fix="add them as keywords")
    return passed(f"{shown} defines `reference`")


@check("scaffold.generated", Domain.DOCS, Phase.SCAFFOLD, fix="run `opspec generate`")
def generated(subject: Subject) -> Outcome:
    """The operator's generated files exist."""
    paths = [subject.project.generated / subject.whole_spec.stem / each for each in OPERATOR_FILES]
    missing = [subject.project.relative(path) for path in paths if not path.is_file()]
    return gap("generated files are missing", missing) if missing else passed(f"all {len(paths)} generated files exist")


@check(
    "scaffold.builds",
    Domain.SUPPORT,
    Phase.SCAFFOLD,
    fix="loosen `requires`; a kernel that fails to build is opspec's bug",
)
def builds(subject: Subject) -> Outcome:
    """The first cell's kernels build with the host's C++ compiler, or with NVRTC where there is none."""
    if not subject.configurations:
        return gap("`requires` refuses every call")
    first = subject.configurations[0]
    kernels = kernels_of(first, first.layouts[0], Target.GPU, Addressing.GENERAL)
    subject.build(kernels, "emulated" if cxx.find_compiler() and subject.request.backend != "cuda" else "cuda")
    return passed(f"built {counted(len(kernels), 'kernel')} for {first}")


@check("scaffold.todo", Domain.DOCS, Phase.SCAFFOLD, fix="do what each marker asks, then remove it")
def todo(subject: Subject) -> Outcome:
    """No `TODO(make-op)` is left in the spec or its reference. Before `done`, they are only listed."""
    spec, project = subject.whole_spec, subject.project
    texts = {subject.path: spec.source.text}
    has_file = spec.definition.has_reference and spec.reference_path.is_file()
    if has_file and resolved(spec.reference_path).is_relative_to(project.root):
        texts[spec.reference_path] = spec.reference_path.read_text(encoding="utf-8", errors="replace")
    markers = tuple(
        f"{project.relative(path)}:{number}: {line[line.index(TODO) :]}"
        for path, text in texts.items()
        for number, line in enumerate(text.splitlines(), start=1)
        if TODO in line
    )
    if not markers:
        return passed("nothing is marked as outstanding")
    status = Status.GAP if subject.request.phase is Phase.DONE else Status.RECOMMENDATION
    return Outcome(status, f"{counted(len(markers), 'thing')} still to do", markers)
