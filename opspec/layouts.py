"""The orders in which an array's axes may be laid out."""

from opspec.dtypes import Array

LAYOUTS = ("NHWC", "HWC", "NCHW", "CHW")


def is_planar(layout: str) -> bool:
    return layout.endswith("CHW")


def is_batched(layout: str) -> bool:
    return layout.startswith("N")


def with_batch_axis(layout: str, batched: bool = True) -> str:
    """The same pixel order, with or without the leading N."""
    return ("N" if batched else "") + layout.removeprefix("N")


def arrange(pixels: Array, layout: str) -> Array:
    """View an HWC or NHWC array in a layout of the same rank."""
    interleaved = "NHWC"[-pixels.ndim :]
    return pixels.transpose([interleaved.index(axis) for axis in layout])


def interleave(array: Array, layout: str) -> Array:
    """View an array in the given layout as HWC or NHWC."""
    return array.transpose([layout.index(axis) for axis in "NHWC"[-array.ndim :]])
