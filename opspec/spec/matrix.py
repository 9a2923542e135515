"""The support matrix: its cells, its complement, and the combinations of options."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import TypeAlias

from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import Code
from opspec.layouts import LAYOUTS
from opspec.spec.fields import MAX_CHANNELS, OptionValue
from opspec.spec.model import Definition, PartialCell, PixelType, Support

Options: TypeAlias = dict[str, OptionValue]


@dataclass(frozen=True, order=True)
class Cell:
    dtype: str
    channels: int
    layout: str

    def __str__(self) -> str:
        return f"{self.dtype}x{self.channels} {self.layout}"


def cells(support: Support) -> list[Cell]:
    return [cell for cell in _product(support) if not _is_excluded(support, cell)]


def pixel_types(support: Support) -> list[tuple[str, int]]:
    """The supported pairs of dtype and channel count, in any layout."""
    return list(dict.fromkeys((cell.dtype, cell.channels) for cell in cells(support)))


def refusal(support: Support, cell: Cell) -> tuple[Code, str] | None:
    """Say why a cell is not supported, or return None if it is."""
    if cell.layout not in support.layouts:
        return Code.UNSUPPORTED_LAYOUT, f"layout {cell.layout} is not supported; use {_either(support.layouts)}"
    if cell.dtype not in support.dtypes:
        return Code.UNSUPPORTED_DTYPE, f"dtype {cell.dtype} is not supported; use {_either(support.dtypes)}"
    if cell.channels not in support.channels and not (support.takes_any_channels and cell.channels > 0):
        counts = "1 or more" if support.takes_any_channels else _either(support.channels)
        return Code.UNSUPPORTED_CHANNELS, f"{cell.channels} channels are not supported; use {counts}"
    if _is_excluded(support, cell):
        others = tuple(other for other in cells(support) if other.layout == cell.layout) or tuple(cells(support))
        return Code.UNSUPPORTED_CELL, f"{cell} is not supported; use {_either(others)}"
    return None


def complement(support: Support) -> list[tuple[Cell, Code]]:
    """Cells that each break exactly one rule of the matrix, with that rule's code."""
    first = cells(support)[0]
    dtypes = [name for name in (*IMAGE_DTYPES, "float64") if name not in support.dtypes]
    counts = [count for count in range(1, MAX_CHANNELS + 2) if count not in support.channels]
    counts = [0] if support.takes_any_channels else counts
    layouts = [layout for layout in LAYOUTS if layout not in support.layouts]
    return [
        *((Cell(name, first.channels, first.layout), Code.UNSUPPORTED_DTYPE) for name in dtypes),
        *((Cell(first.dtype, count, first.layout), Code.UNSUPPORTED_CHANNELS) for count in counts),
        *((Cell(first.dtype, first.channels, layout), Code.UNSUPPORTED_LAYOUT) for layout in layouts),
        *((cell, Code.UNSUPPORTED_CELL) for cell in _product(support) if _is_excluded(support, cell)),
    ]


def default_options(definition: Definition, pixel: PixelType | None = None) -> Options:
    """Each option's default. Where it has none, or the pixel type rules that out, its first value that will do."""
    chosen = {}
    for name, option in definition.options.items():
        values = [each for each in (option.default, *option.values) if each is not None]
        allowed = (each for each in values if not pixel or not restriction(definition.support, pixel, {name: each}))
        chosen[name] = next(allowed, values[0])
    return chosen


def restriction(support: Support, pixel: PixelType, options: Mapping[str, OptionValue]) -> tuple[Code, str] | None:
    """Why the pixel type is not supported with these options."""
    for rule in (each for each in support.only if each.covers(*pixel)):
        if any(name in options and options[name] not in values for name, values in rule.options.items()):
            return Code.UNSUPPORTED_DTYPE if rule.dtypes else Code.UNSUPPORTED_CHANNELS, f"it takes {rule}"
    return None


def option_product(definition: Definition) -> list[Options]:
    """Every combination of options, the defaults first."""
    defaults = default_options(definition)
    choices = [option.values for option in definition.options.values()]
    combined = [dict(zip(defaults, values, strict=True)) for values in product(*choices)]
    return sorted(combined, key=lambda options: options != defaults)


def pairwise(candidates: list[dict[str, object]]) -> list[dict[str, object]]:
    """Choose few candidates, the first among them, that still hold every pair of values that the whole list holds."""
    pairs = list(map(_values_and_pairs, candidates))
    chosen = [0]
    uncovered = set().union(*pairs) - pairs[0]
    while uncovered:
        best = max(range(len(candidates)), key=lambda index: len(pairs[index] & uncovered))
        chosen.append(best)
        uncovered -= pairs[best]
    return [candidates[index] for index in chosen]


def _values_and_pairs(candidate: dict[str, object]) -> set[tuple[object, ...]]:
    return {*combinations(candidate.items(), 1), *combinations(candidate.items(), 2)}


def _product(support: Support) -> list[Cell]:
    return [Cell(*values) for values in product(support.dtypes, support.channels, support.layouts)]


def _is_excluded(support: Support, cell: Cell) -> bool:
    return any(_matches(partial, cell) for partial in support.exclude)


def _matches(partial: PartialCell, cell: Cell) -> bool:
    return (
        partial.dtype in (None, cell.dtype)
        and partial.channels in (None, cell.channels)
        and partial.layout in (None, cell.layout)
    )


def _either(values: tuple[object, ...]) -> str:
    *others, last = map(str, values)
    return f"{', '.join(others)} or {last}" if others else last
