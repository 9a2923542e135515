"""A picture in memory, and the arithmetic of its transparency."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from opspec.dtypes import Array


class FileProblem(Exception):
    """One file cannot be read or written, for the reason given."""


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise FileProblem("picture files need opspec's `files` extra: pip install 'opspec[files]'") from None


@dataclass(frozen=True)
class Picture:
    """Rows, columns and bands; grey has no axis for bands.

    With `has_alpha` the last band is opacity, and the others are not multiplied by it. With a `palette`, whose rows
    are RGB or RGBA, the pixels are its indices.
    """

    pixels: Array
    has_alpha: bool = False
    palette: Array | None = None

    @property
    def bands(self) -> int:
        return int(np.atleast_3d(self.pixels).shape[2])

    @property
    def is_opaque(self) -> bool:
        return not self.has_alpha or bool((self.pixels[..., -1] == full_scale(self.pixels)).all())

    def without_alpha(self) -> "Picture":
        if not self.has_alpha:
            return self
        return Picture(self.pixels[..., 0] if self.bands == 2 else self.pixels[..., :-1])

    def with_alpha(self, alpha: Array) -> "Picture":
        scaled = alpha * (full_scale(self.pixels) / full_scale(alpha))
        return Picture(np.dstack([self.pixels, _stored(scaled, self.pixels)]), has_alpha=True)

    def in_colour(self) -> "Picture":
        """Grey as three equal bands."""
        if self.bands - self.has_alpha > 1:
            return self
        return Picture(np.atleast_3d(self.pixels)[..., [0, 0, 0, 1][: self.bands + 2]], self.has_alpha)

    def looked_up(self) -> "Picture":
        if self.palette is None:
            return self
        return Picture(self.palette[self.pixels], has_alpha=self.palette.shape[1] == 4)

    def upright(self, exif_orientation: int) -> "Picture":
        pixels = self.pixels
        if exif_orientation in (5, 6, 7, 8):
            pixels = pixels.swapaxes(0, 1)
        if exif_orientation in (3, 4, 7, 8):
            pixels = pixels[::-1]
        if exif_orientation in (2, 3, 6, 7):
            pixels = pixels[:, ::-1]
        return replace(self, pixels=pixels)


def full_scale(pixels: Array) -> float:
    return float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else 1.0


def premultiplied(pixels: Array) -> Array:
    alpha = pixels[..., -1:]
    colour = pixels[..., :-1] * alpha.astype(np.float64) / full_scale(pixels)
    return np.dstack([_stored(colour, pixels), alpha])


def unpremultiplied(pixels: Array) -> Array:
    """Whole numbers are rounded down, as Pillow does."""
    alpha, colour = pixels[..., -1:], pixels[..., :-1].astype(np.float64)
    np.divide(colour * full_scale(pixels), alpha, out=colour, where=alpha != 0)
    return np.dstack([_stored(np.floor(colour) if pixels.dtype.kind in "iu" else colour, pixels), alpha])


def _stored(values: Array, like: Array) -> Array:
    if like.dtype.kind in "iu":
        limits = np.iinfo(like.dtype)
        values = np.clip(np.rint(values), limits.min, limits.max)
    return values.astype(like.dtype)
