"""Writing an approval: its oracle must load, and every project file that the oracle reads is pinned."""

import ast
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from opspec.errors import SpecError
from opspec.gate.checks import CHECKS
from opspec.gate.checks.spec import TODO
from opspec.gate.findings import CannotRun
from opspec.gate.oracles.process import OracleFailed
from opspec.gate.subject import Request, Subject
from opspec.spec import approval
from opspec.spec.project import Project

WAIVABLE = [check.id for check in CHECKS if check.can_be_waived]


class CannotApprove(Exception):
    """Nothing was written, for the reason given."""


def approve(project: Project, path: Path, waivers: dict[str, str]) -> tuple[Path, list[str]]:
    """Earlier waivers stay while the contract has not fallen short. Returns the file, and those that did not stay."""
    with closing(Subject(project, path, Request(run=True))) as subject:
        if isinstance(subject.loaded, SpecError):
            raise subject.loaded
        spec = subject.whole_spec
        _check_is_finished(subject)
        files = {name: approval.digest_of(project.root / name) or "" for name in sorted(_files_read(subject))}
    kept = approval.standing_waivers(spec, project) | waivers
    dropped = [name for name in approval.recorded_waivers(spec) if name not in kept]
    return approval.approve(spec, files, dict(sorted(kept.items()))), dropped


def _check_is_finished(subject: Subject) -> None:
    spec, oracle = subject.whole_spec, subject.whole_spec.definition.oracle
    texts = [(oracle and oracle.cites) or ""] if oracle or spec.definition.has_oracle_of_steps else [TODO]
    if oracle and oracle.call:
        texts.append(spec.source.lines[spec.source.place(("oracle", "call")).key_position.line - 1])
    if spec.definition.has_reference:
        texts.append(spec.reference_path.read_text("utf-8", "replace") if spec.reference_path.is_file() else TODO)
    if any(TODO in text for text in texts):
        raise CannotApprove(f"{spec.name} needs a finished oracle before its contract can be approved")


def _files_read(subject: Subject) -> set[str]:
    """Those that it reads at each combination of options, and the modules that any of these could import later."""
    oracle = subject.oracle
    try:
        oracle.start()
    except CannotRun as error:
        raise CannotApprove(f"{subject.whole_spec.name} cannot be approved: {error.reason}; {error.fix}") from None
    references = [Path(process.setup["path"]) for process in oracle.processes if "path" in process.setup]
    references = [path for path in references if path.is_relative_to(subject.project.root)]
    with suppress(CannotRun):  # the semantics may be still to come
        for sample in (each for drawn in subject.samples.values() for each in drawn.all) if references else ():
            with suppress(OracleFailed):
                _ = sample.is_in_domain and oracle(sample)
    pending, found = [*references, *(subject.project.root / name for name in oracle.other_files)], set()
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += _imported(path, [subject.project.root, *(each.parent for each in references)])
    return {subject.project.relative(path) for path in found - set(references)}


def _imported(path: Path, folders: list[Path]) -> Iterator[Path]:
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(path.read_bytes() if path.suffix == ".py" else b"")):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
            for alias in node.names:
                parts = f"{package}.{alias.name}".strip(".").split(".")
                for folder in path.parents[level - 1 : level] if level else folders:
                    yield from _modules_along(folder, parts)


def _modules_along(folder: Path, parts: list[str]) -> Iterator[Path]:
    for part in parts:
        yield from (path for path in (folder / f"{part}.py", folder / part / "__init__.py") if path.is_file())
        folder /= part
