"""Making a failing sample as small and plain as it will go, and saying what is wrong with it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from opspec.cases.compare import Mismatch, show
from opspec.gate.samples import Sample

_ATTEMPTS = 250
_VALUES_SHOWN = 48
_VALUES_ZEROED = 64

Test = Callable[[Sample], Mismatch | None]
"""None stands for a sample that passes, and for one that the operator refuses."""


def shrink(sample: Sample, found: Mismatch, test: Test, most_attempts: int = _ATTEMPTS) -> tuple[Sample, Mismatch]:
    attempts = 0
    improved = True
    while improved:
        improved = False
        for candidate in _simpler(sample, found):
            attempts += 1
            if attempts > most_attempts:
                return sample, found
            if still := test(candidate):
                sample, found, improved = candidate, still, True
                break
    return sample, found


def describe(sample: Sample, found: Mismatch) -> list[str]:
    where = "" if found.position is None else f"pixel (y={found.position[0]}, x={found.position[1]}): "
    lines = [f"case {sample.id}", f"{where}got {found.got}, wanted {found.wanted}", *filter(None, [found.note])]
    for name, image in zip(sample.configuration.spec.definition.inputs, sample.images, strict=True):
        size = f"{image.shape[0]} high, {image.shape[1]} wide"
        if image.size <= _VALUES_SHOWN:
            lines.append(f"{name} = {show(image)}")
        elif found.position and all(at < side for at, side in zip(found.position, image.shape, strict=False)):
            lines.append(f"{name}: {size}, {show(image[found.position])} at that position")
        else:
            lines.append(f"{name}: {size}")
    return lines + [f"{name} = {value!s:.300}" for name, value in sample.params.items()]


def _simpler(sample: Sample, found: Mismatch) -> Iterator[Sample]:
    yield from _cropped(sample, found)
    yield from _with_a_value_zeroed(sample)


def _cropped(sample: Sample, found: Mismatch) -> Iterator[Sample]:
    height, width = sample.images[0].shape[:2]
    y, x = found.position or (0, 0)
    windows = [(y - r, y + r + 1, x - r, x + r + 1) for r in (0, 1, 3)] + [(0, y + 1, 0, x + 1)]
    for rows, columns in ((height // 2, width // 2), (1, 1)):
        windows += [
            (0, height - rows, 0, width),
            (rows, height, 0, width),
            (0, height, 0, width - columns),
            (0, height, columns, width),
        ]
    for top, bottom, left, right in windows:
        window = slice(max(top, 0), bottom), slice(max(left, 0), right)
        images = [image[window] if image.shape[:2] == (height, width) else image for image in sample.images]
        if 0 < images[0].size < sample.images[0].size:
            yield replace(sample, images=images)


def _with_a_value_zeroed(sample: Sample) -> Iterator[Sample]:
    for index, image in enumerate(sample.images):
        if image.size > _VALUES_ZEROED:
            continue
        for place in np.flatnonzero(image != 0):
            images = list(sample.images)
            images[index] = image.copy()
            images[index].flat[place] = 0
            yield replace(sample, images=images)
