"""Saving a run, and finding regressions against a saved one."""

import json
from dataclasses import asdict
from pathlib import Path

from opspec.bench.runner import Measurement

_SMALLEST_NOISE = 0.05


def as_json(device: str, copy_speed: float, measurements: list[Measurement]) -> str:
    document = {
        "device": device,
        "copy_gigabytes_per_second": copy_speed / 1e9,
        "cases": list(map(asdict, measurements)),
    }
    return json.dumps(document, indent=2) + "\n"


def read_run(path: Path) -> tuple[str, list[Measurement]]:
    """Raises a ValueError if the file is no saved run."""
    try:
        document = json.loads(path.read_bytes())
        return document["device"], [Measurement(**case) for case in document["cases"]]
    except (ValueError, KeyError, TypeError):
        raise ValueError(f"{path} is not a run saved by `opspec bench --format json`") from None


def regressions(before: list[Measurement], after: list[Measurement]) -> list[str]:
    """Shares of copy are compared, because they depend less than times on the state of the machine."""
    saved = {(each.operator, each.case): each for each in before}
    pairs = [(saved[new.operator, new.case], new) for new in after if (new.operator, new.case) in saved]
    if not pairs:
        raise ValueError("the saved run has none of these cases")
    return [
        f"{new.operator}, {new.case}: from {old.share_of_copy:.1%} of copy to {new.share_of_copy:.1%}"
        for old, new in pairs
        if new.share_of_copy < old.share_of_copy * (1 - max(_SMALLEST_NOISE, 2 * (old.spread + new.spread)))
    ]
