"""A spec's `reports` as one struct of doubles, which must suit every configuration."""

from functools import lru_cache

from opspec.cases.configuration import configurations
from opspec.spec.model import Spec


@lru_cache(maxsize=1)
def report_lengths(spec: Spec) -> dict[str, int]:
    """The most values that each has; 0 for one that is always a scalar."""
    lengths: dict[str, int] = {}
    for configuration in configurations(spec):
        for name, nodes in configuration.program.reports.items():
            lengths[name] = max(lengths.get(name, 0), len(nodes) if isinstance(nodes, tuple) else 0)
    return lengths
