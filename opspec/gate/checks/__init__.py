"""Every check, in the order of a report. The docs and the guidelines are generated from this list."""

from opspec.gate.checks import backends, bench, contract, docs, gold, latch, proof, scaffold, spec, strength, support
from opspec.gate.checks.base import Check

_FAMILIES = (spec, scaffold, support, gold, backends, latch, proof, strength, bench, docs, contract)
CHECKS = [member for family in _FAMILIES for member in vars(family).values() if isinstance(member, Check)]
