"""How a check is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import cleandoc

from opspec.gate.findings import Domain, Outcome, Phase
from opspec.gate.subject import Subject


@dataclass(frozen=True)
class Check:
    """Every check belongs to `done`, and to the other `phases`. Its function's docstring says what must hold."""

    id: str
    domain: Domain
    phases: tuple[Phase, ...]
    fix: str
    needs_run: bool
    can_be_waived: bool  # where it is MANUAL
    function: Callable[[Subject], Outcome]

    @property
    def requirement(self) -> str:
        return " ".join(cleandoc(self.function.__doc__ or "").split())


def check(
    id: str, domain: Domain, *phases: Phase, fix: str, needs_run: bool = False, can_be_waived: bool = False
) -> Callable[[Callable[[Subject], Outcome]], Check]:
    return lambda function: Check(id, domain, (*phases, Phase.DONE), fix, needs_run, can_be_waived, function)
