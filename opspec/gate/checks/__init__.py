"""Every check, in the order of a report. The docs and the guidelines are generated from this list."""

from opspec.gate.checks import (
    backends,
    bench,
    contract,
    docs,
    domain,
    effect,
    gold,
    latch,
    oracle,
    proof,
    reach,
    scaffold,
    sizes,
    spec,
    strength,
    support,
    sweep,
    tolerance,
)
from opspec.gate.checks.base import Check

# The proof, the tolerance and the oracle are judged by what the comparisons before them have shown.
_COMPARISONS = (gold, backends, latch, sizes, sweep, reach, proof, domain, effect, tolerance, strength, oracle)
_FAMILIES = (spec, scaffold, support, *_COMPARISONS, bench, docs, contract)
_MEMBERS = (member for family in _FAMILIES for member in vars(family).values())
CHECKS = list(dict.fromkeys(member for member in _MEMBERS if isinstance(member, Check)))
