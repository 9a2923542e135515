"""The contract that a maintainer approved, and how a spec has fallen short of it since."""

import ast
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from opspec.files import write_atomically
from opspec.spec.matrix import Options, cells, option_product
from opspec.spec.model import Domain, Input, NamedOutput, Option, Output, Param, Restriction, Spec, Step, Tolerance
from opspec.spec.oracle_call import parse_call
from opspec.spec.project import Project

PHOTO_SIZE = 3000, 4000  # the largest at which every operator meets its oracle
_ORACLE_KEYS = {"cites", "reference_sha256", "call", "per_channel", "store", "bytewise", "steps", "tolerance", "domain"}


class Contract(BaseModel):
    """Everything but the semantics, the docs and the bench jobs. `files` are the others that the oracle reads."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal[1]
    name: str
    cells: list[str]
    varshape: bool
    inputs: dict[str, Input]
    options: dict[str, Option]
    params: dict[str, Param]
    requires: list[str]
    output: Output
    reports: list[str]
    cites: str | None
    tolerance: list[Tolerance]
    domain: Domain | None
    reference_sha256: str | None
    call: str | None = None
    per_channel: bool = False
    store: bool = False
    steps: list[str] = []
    outputs: dict[str, NamedOutput] = {}
    returns: str = "dict"
    any_channels: bool = False
    only: list[Restriction] = []
    bytewise: list[str] = []
    files: dict[str, str] = {}
    waivers: dict[str, str] = {}


def approval_path(spec: Spec) -> Path:
    return spec.path.parent / "approvals" / f"{spec.path.stem}.json"


def domain_limits(domain: Domain | None) -> str:
    """Those that a maintainer must accept, in words."""
    limits = []
    if domain and domain.max_size and domain.max_size < max(PHOTO_SIZE):
        limits.append(f"up to a side of {domain.max_size}")
    if domain and domain.magnitude:
        limits.append(f"for floats up to {domain.magnitude}")
    if domain and domain.where:
        limits.append(f"where `{' '.join(domain.where.split())}`")
    return " and ".join(limits)


def digest_of(path: Path) -> str | None:
    """Whatever line ends a checkout gave the file."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() if path.is_file() else None


def contract_of(spec: Spec) -> Contract:
    """With no files and no waivers, which an approval adds."""
    definition, oracle = spec.definition, spec.definition.oracle

    def undocumented(models: dict[str, Any]) -> dict[str, Any]:
        return {name: model.model_copy(update={"doc": ""}) for name, model in models.items()}

    return Contract(
        format=1,
        name=spec.name,
        cells=[str(cell) for cell in cells(definition.support)],
        varshape=definition.support.varshape,
        inputs=undocumented(definition.inputs),
        options=undocumented(definition.options),
        params=undocumented(definition.params),
        requires=list(dict.fromkeys(_conditions(spec))),
        output=definition.output,
        reports=list(definition.reports),
        cites=oracle.cites if oracle else None,
        tolerance=list(definition.tolerances),
        domain=definition.domain,
        reference_sha256=digest_of(spec.reference_path) if definition.has_reference else None,
        call=ast.unparse(parse_call(definition)) if oracle and oracle.call else None,
        per_channel=bool(oracle and oracle.per_channel),
        store=bool(oracle and oracle.store),
        steps=list(_oracles_of_steps(spec)),
        outputs=undocumented(definition.outputs),
        returns=definition.returns,
        only=list(definition.support.only),
        bytewise=list(oracle.bytewise if oracle else ()),
        any_channels=definition.support.takes_any_channels,
    )


def _oracles_of_steps(spec: Spec) -> Iterator[str]:
    """Where they are the pipeline's oracle, the steps and their arguments are part of the contract."""
    for path, step in spec.definition.all_steps if spec.definition.has_oracle_of_steps else ():
        wiring = step.model_dump(include=Step.model_fields.keys() - {"branches"}, exclude_defaults=True)
        if wiring or len(path) > 2:
            yield f"{'.'.join(map(str, path[1:]))} {json.dumps(wiring | {'branches': len(step.branches)})}"
        name, arguments = step.operator, step.arguments
        if name is None:
            continue
        own = contract_of(spec.linked[name])
        oracle = own.model_dump_json(include=_ORACLE_KEYS, exclude_defaults=True)
        defaults = {key: each.default for key, each in spec.linked[name].definition.arguments.items()}
        used = {key: value for key, value in (defaults | arguments).items() if value is not None}
        yield f"{own.name} {json.dumps(used, sort_keys=True)} {hashlib.sha256(oracle.encode()).hexdigest()[:16]}"


def approve(spec: Spec, files: Mapping[str, str] | None = None, waivers: Mapping[str, str] | None = None) -> Path:
    """`files` has the digest of each by its path in the project, and `waivers` the reason for each check."""
    contract = contract_of(spec).model_copy(update={"files": dict(files or {}), "waivers": dict(waivers or {})})
    write_atomically(approval_path(spec), contract.model_dump_json(indent=2, exclude_defaults=True) + "\n")
    return approval_path(spec)


def recorded_waivers(spec: Spec) -> dict[str, str]:
    try:
        return read_approval(approval_path(spec)).waivers
    except (OSError, ValueError):
        return {}


def standing_waivers(spec: Spec, project: Project) -> dict[str, str]:
    """None stands once the spec has fallen short of the contract that they were given for."""
    waivers = recorded_waivers(spec)
    if not waivers:
        return {}
    approved = read_approval(approval_path(spec))
    return {} if shortfalls(approved, spec) or changed_files(approved, project) else waivers


def changed_files(approved: Contract, project: Project) -> list[str]:
    changed = (name for name, digest in approved.files.items() if digest_of(project.root / name) != digest)
    return [f"{name}, which the oracle reads, changed" for name in changed]


def read_approval(path: Path) -> Contract:
    """Raises a ValueError that says what is wrong with the file."""
    try:
        return Contract.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        keys = sorted({".".join(map(str, detail["loc"])) for detail in error.errors()})
        raise ValueError(f"these keys are missing or wrong: {', '.join(keys)}") from None


def shortfalls(approved: Contract, spec: Spec) -> list[str]:
    """Each way in which the spec now promises less, or something else."""
    now = contract_of(spec)
    return [*_matrix(approved, now), *_signature(approved, now), *_oracle(approved, now), *_tolerance(approved, spec)]


def _conditions(spec: Spec) -> Iterator[str]:
    """A pipeline refuses whatever its steps refuse."""
    yield from spec.definition.requires
    yield from (each.require for _, each in spec.definition.all_steps if each.require)
    for step in spec.steps:
        yield from (f"{step.name}: {line}" for line in _conditions(step))
        for key, param in step.definition.params.items():
            if param.min is not None:
                yield f"{step.name}: {key} >= {param.min}"
            if param.max is not None:
                yield f"{step.name}: {key} <= {param.max}"


def _matrix(approved: Contract, now: Contract) -> Iterator[str]:
    if lost := [cell for cell in approved.cells if cell not in now.cells]:
        yield f"the matrix lost {', '.join(lost)}"
    if approved.any_channels and not now.any_channels:
        yield "the matrix lost `channels: any`"
    for rule in (each for each in now.only if each not in approved.only):
        pixels = (cell.split()[0].rpartition("x") for cell in approved.cells)
        if any(rule.covers(dtype, int(count)) for dtype, _, count in pixels):
            yield f"the matrix now has {rule}"
    if approved.varshape and not now.varshape:
        yield "variable-shape batches were dropped"
    yield from (f"`requires` gained `{line}`" for line in now.requires if line not in approved.requires)


def _signature(approved: Contract, now: Contract) -> Iterator[str]:
    for key in ("name", "output", "outputs", "returns"):
        if repr(getattr(approved, key)) != repr(getattr(now, key)):
            yield f"`{key}` changed"
    if repr(approved.inputs) != repr(now.inputs):
        yield "`inputs` changed"
    yield from (f"the report `{name}` was removed" for name in approved.reports if name not in now.reports)
    before: dict[str, Option | Param] = {**approved.options, **approved.params}
    after: dict[str, Option | Param] = {**now.options, **now.params}
    for name, argument in after.items():
        if name not in before and argument.default is None:
            yield f"`{name}` is new and has no default"
    for name, old in before.items():
        new = after.get(name)
        if new is None or type(new) is not type(old):
            yield f"`{name}` was removed"
            continue
        if old.default is not None and new.default != old.default:
            yield f"the default of `{name}` changed from {old.default} to {new.default}"
        if isinstance(old, Option) and isinstance(new, Option):
            yield from (f"`{name}` lost the value {value}" for value in old.values if value not in new.values)
        elif isinstance(old, Param) and isinstance(new, Param):
            yield from _param(name, old, new)


def _param(name: str, old: Param, new: Param) -> Iterator[str]:
    if (old.type, old.shape) != (new.type, new.shape):
        yield f"the type or shape of `{name}` changed"
    if new.min is not None and (old.min is None or new.min > old.min):
        yield f"the `min` of `{name}` rose from {old.min} to {new.min}"
    if new.max is not None and (old.max is None or new.max < old.max):
        yield f"the `max` of `{name}` fell from {old.max} to {new.max}"


def _oracle(approved: Contract, now: Contract) -> Iterator[str]:
    if approved.cites != now.cites:
        yield f"the oracle changed from `{approved.cites}` to `{now.cites}`"
    if approved.reference_sha256 != now.reference_sha256:
        yield "the reference changed"
    if (approved.call, approved.per_channel, approved.store) != (now.call, now.per_channel, now.store):
        yield "`oracle.call`, or how it is made, changed"
    approved_dtypes = {cell.partition("x")[0] for cell in approved.cells}
    if (set(approved.bytewise) ^ set(now.bytewise)) & approved_dtypes:
        yield "`oracle.bytewise` changed"
    if approved.steps != now.steps:
        yield "the steps whose oracles are the pipeline's, their arguments or their oracles changed"
    old, new = approved.domain, now.domain
    if new and new.where and new.where != (old and old.where):
        yield f"the domain was narrowed to where `{new.where}`"
    if new and new.magnitude and new.magnitude < ((old and old.magnitude) or math.inf):
        yield f"the domain was narrowed to floats up to {new.magnitude}"
    if new and new.finite and not (old and old.finite):
        yield "the domain was narrowed to finite pixels"
    if new and new.max_size and new.max_size < ((old and old.max_size) or math.inf):
        yield f"the domain was narrowed to sides up to {new.max_size}"


def _tolerance(approved: Contract, spec: Spec) -> Iterator[str]:
    definition, reported = spec.definition, set()
    for dtype, options, kind in product(definition.support.dtypes, option_product(definition), ("abs", "ulp")):
        old, new = (_loosest(listed, kind, dtype, options) for listed in (approved.tolerance, definition.tolerances))
        if new > old and (dtype, kind) not in reported:
            reported.add((dtype, kind))
            before = "bit-exact" if old < 0 else f"{kind} {old}"
            yield f"the tolerance for {dtype} was loosened from {before} to {kind} {new}"


def _loosest(tolerances: Iterable[Tolerance], kind: str, dtype: str, options: Options) -> float:
    """-1 where there is none: even `abs: 0` allows more than bit-exact does, namely the other zero."""
    limits = (getattr(each, kind) for each in tolerances if each.applies(dtype, options))
    return max((limit for limit in limits if limit is not None), default=-1)
