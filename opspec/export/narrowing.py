"""`--only`: the same spec with fewer cells and option values. All else in an export follows from the spec."""

import re
from collections import defaultdict
from dataclasses import replace

from opspec.dtypes import IMAGE_DTYPES
from opspec.errors import Code, InvalidArgument, suggest
from opspec.spec.fields import OptionValue, canonical_dtype
from opspec.spec.matrix import Cell, cells
from opspec.spec.model import Bench, Input, Option, PartialCell, Spec, Support


def narrowed(spec: Spec, terms: list[str]) -> Spec:
    """A term is a dtype, a pixel (`uint8x3`), a layout, `option=value` or `input=pixel`. Like ones are alternatives."""
    definition = spec.definition
    everything = cells(definition.support)
    pixels: set[Cell] = set()
    layouts: set[str] = set()
    values: dict[str, list[OptionValue]] = defaultdict(list)
    inputs = dict(definition.inputs)
    for term in terms:
        name, is_option, word = (part.strip() for part in term.partition("="))
        if is_option and name in definition.open_inputs:
            inputs[name] = _pinned(inputs[name], word)
        elif is_option:
            values[name].append(_option_value(spec, name, word))
        elif name.upper() in definition.support.layouts:
            layouts.add(name.upper())
        else:
            pixels.update(_cells_named(spec, name))
    kept = [cell for cell in everything if cell in (pixels or everything) and cell.layout in (layouts or [cell.layout])]
    if not kept:
        raise InvalidArgument(Code.UNSUPPORTED_CELL, f"{spec.name} has no cell that is all of {', '.join(terms)}")
    options = {name: _with_values(option, values[name]) for name, option in definition.options.items()}
    support = definition.support if kept == everything else _support_of(definition.support, kept)
    bench = tuple(_within(job, support, options) for job in definition.bench)
    smaller = definition.model_copy(update={"support": support, "options": options, "bench": bench, "inputs": inputs})
    return replace(spec, definition=smaller, narrowed_from=spec)


def _pinned(image: Input, word: str) -> Input:
    pixel = re.fullmatch(r"(.*)x(\d{1,3})", word)
    if not pixel or canonical_dtype(pixel[1]) not in IMAGE_DTYPES:
        raise InvalidArgument(Code.UNSUPPORTED_CELL, f"`{word}` is not a pixel type such as int64x1")
    return image.model_copy(update={"dtype": canonical_dtype(pixel[1]), "channels": pixel[2]})


def _option_value(spec: Spec, name: str, word: str) -> OptionValue:
    options = spec.definition.options
    if name not in options:
        raise InvalidArgument(Code.UNKNOWN_ARGUMENT, f"{spec.name} has no option `{name}`; {suggest(name, options)}")
    by_word = {str(value).lower(): value for value in options[name].values}
    exact = {str(value): value for value in options[name].values}
    if word.lower() not in by_word:
        raise InvalidArgument(Code.BAD_OPTION, f"`{name}` cannot be {word!r}; use {', '.join(exact)}")
    return exact.get(word, by_word[word.lower()])


def _cells_named(spec: Spec, term: str) -> list[Cell]:
    support = spec.definition.support
    pixel = re.fullmatch(r"(.*)x(\d{1,9})", term)
    dtype, channels = (pixel[1], int(pixel[2])) if pixel else (term, None)
    named = [c for c in cells(support) if c.dtype == canonical_dtype(dtype) and channels in (None, c.channels)]
    if not named:
        choices = dict.fromkeys([*(f"{cell.dtype}x{cell.channels}" for cell in cells(support)), *support.layouts])
        raise InvalidArgument(Code.UNSUPPORTED_CELL, f"{spec.name} has no `{term}`; use {', '.join(choices)}")
    return named


def _with_values(option: Option, chosen: list[OptionValue]) -> Option:
    """If the default is left out there is none, so that no call changes its meaning."""
    values = tuple(value for value in option.values if value in chosen) or option.values
    return option.model_copy(update={"values": values, "default": option.default if option.default in values else None})


def _within(job: Bench, support: Support, options: dict[str, Option]) -> Bench:
    """A bench job that names only what was left out runs on what is kept."""
    args = {name: value for name, value in job.args.items() if name not in options or value in options[name].values}
    kept = {
        "args": args,
        "channels": job.channels if job.channels in support.channels else None,
        "dtypes": tuple(dtype for dtype in job.dtypes if dtype in support.dtypes),
        "layouts": tuple(layout for layout in job.layouts if layout in support.layouts),
    }
    return job.model_copy(update=kept)


def _support_of(support: Support, kept: list[Cell]) -> Support:
    dtypes, channels, layouts = (
        tuple(dict.fromkeys(getattr(cell, key) for cell in kept)) for key in ("dtype", "channels", "layout")
    )
    if support.takes_any_channels and channels == support.channels:
        channels = support.channels
    pixels = {(cell.dtype, cell.channels) for cell in kept}
    gaps = [PartialCell(dtype=d, channels=c) for d in dtypes for c in channels if (d, c) not in pixels]
    exclude = tuple(dict.fromkeys([*support.exclude, *gaps]))
    return support.model_copy(update={"dtypes": dtypes, "channels": channels, "layouts": layouts, "exclude": exclude})
