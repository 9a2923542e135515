"""Does the operator still promise what was approved?"""

from opspec.gate.checks.base import check
from opspec.gate.findings import Domain, Outcome, Status, gap, passed
from opspec.gate.subject import Subject
from opspec.spec.approval import approval_path, changed_files, contract_of, read_approval, shortfalls

_ASK = "have a maintainer review the contract and run `opspec approve`"
_ADDED = {"files", "waivers"}


@check("contract.approved", Domain.SUPPORT, fix=f"undo the change, or {_ASK}")
def approved(subject: Subject) -> Outcome:
    """The matrix, signature, oracle, tolerance, domain and every project file that the oracle reads are as approved, or
    promise more. With no approval this needs a person, or is a gap under `--require-approval`."""
    path = approval_path(subject.whole_spec)
    shown = subject.project.relative(path)
    if not path.exists():
        status = Status.GAP if subject.request.require_approval else Status.MANUAL
        return Outcome(status, "the contract has not been approved", fix=_ASK)
    try:
        contract = read_approval(path)
    except (OSError, ValueError) as error:
        return gap(f"{shown} cannot be read: {getattr(error, 'strerror', error)}", fix=f"restore it, or {_ASK}")
    changes = [*shortfalls(contract, subject.whole_spec), *changed_files(contract, subject.project)]
    unpinned = sorted(subject.oracle.other_files - contract.files.keys())
    if changes := [*changes, *(f"the oracle reads {name}, which was not approved" for name in unpinned)]:
        return gap(f"the contract differs from {shown}", changes)
    if contract.model_dump(exclude=_ADDED) != contract_of(subject.whole_spec).model_dump(exclude=_ADDED):
        return Outcome(Status.RECOMMENDATION, "the spec now promises more than was approved", fix=_ASK)
    return passed(f"the contract is as approved in {shown}")
