"""The same arithmetic twice: as the catalogue would write it, and as someone else might."""

from dataclasses import dataclass

import yaml


@dataclass(frozen=True)
class Spelling:
    title: str
    usual: str
    other: str
    border: str = "replicate"  # of the usual one


def spec_text(semantics: str, border: str = "replicate") -> str:
    whole = {"type": "int", "min": 0}
    return yaml.safe_dump(
        {
            "opspec": 1,
            "name": "Spelling",
            "summary": "One way to write it.",
            "support": {"dtypes": ["uint8"], "channels": [3]},
            "inputs": {"src": {"border": border}},
            "params": {"radius": {**whole, "max": 7, "default": 3}, "mode": {**whole, "max": 2, "default": 0}},
            "semantics": semantics,
        }
    )


def by_rows(pixel: str, radius: object) -> str:
    taps = f"range(-{radius}, {radius} + 1)"
    return f"out = sum(sum({pixel} for dx in {taps}) for dy in {taps}) // (2 * {radius} + 1) ** 2"


def flat(pixel: str, radius: int) -> str:
    taps = f"range(-{radius}, {radius} + 1)"
    return f"out = sum({pixel} for dy in {taps} for dx in {taps}) // {(2 * radius + 1) ** 2}"


TAP = "src[y + dy, x + dx]"
CLAMPED = "src[clamp(y + dy, 0, src.height - 1), clamp(x + dx, 0, src.width - 1)]"
MIN_MAX = "src[min(max(y + dy, 0), src.height - 1), min(max(x + dx, 0), src.width - 1)]"
ZERO_OUTSIDE = f"(0 if y + dy < 0 or y + dy >= src.height or x + dx < 0 or x + dx >= src.width else {TAP})"
ZERO_UNLESS_INSIDE = f"({TAP} if 0 <= y + dy < src.height and 0 <= x + dx < src.width else 0)"
BRANCHES = f"""
if mode == 0:
    out = 255 - src
elif mode == 1:
    {by_rows(TAP, 1)}
else:
    out = sqrt(src * src[y, x + 1])
"""

SPELLINGS = [
    Spelling("`x & ~1` for `x // 2 * 2`", "out = src[y // 2 * 2, x // 2 * 2]", "out = src[y & ~1, x & ~1]"),
    Spelling("`x - x % 2` for `x // 2 * 2`", "out = src[y // 2 * 2, x // 2 * 2]", "out = src[y - y % 2, x - x % 2]"),
    Spelling("A replicated border by `clamp`", by_rows(TAP, 1), by_rows(CLAMPED, 1)),
    Spelling("A replicated border by `min` and `max`", by_rows(TAP, 2), by_rows(MIN_MAX, 2)),
    Spelling("A constant border by `0 if outside`", by_rows(TAP, 1), by_rows(ZERO_OUTSIDE, 1), "constant"),
    Spelling("A constant border by `if inside`", by_rows(TAP, 2), by_rows(ZERO_UNLESS_INSIDE, 2), "constant"),
    Spelling("One flat sum, 5x5", by_rows(TAP, 2), flat(TAP, 2)),
    Spelling("One flat sum, 15x15", by_rows(TAP, 7), flat(TAP, 7)),
    Spelling("A radius as a bounded param", by_rows(TAP, 3), by_rows(TAP, "radius")),
    Spelling("One of three branches, by a param", "out = 255 - src", BRANCHES),
]
