"""`cv2.remap`, kept to the positions where its result is defined and the same in every column."""

import cv2
import numpy as np

INTERPOLATIONS = {"linear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST, "cubic": cv2.INTER_CUBIC}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}
FAR = 2**24
MARGIN = 8


def within_reach(positions, src, interpolation, border):
    """OpenCV leaves NaN and huge positions undefined, and on int16 images saturates them to 16 bits."""
    positions = np.clip(np.nan_to_num(positions, nan=-FAR), -FAR, FAR)
    if src.dtype != np.int16 or interpolation == "cubic" or border in ("constant", "replicate"):
        return positions
    sides = np.float32([src.shape[1], src.shape[0]])
    period = 2 * np.maximum(sides - (border == "reflect101"), 1)
    return np.fmod(positions, period)


def cubic_on_a_margin(plane, positions, fill):
    """OpenCV blends a constant border only in groups of columns that come near the image, so the border is drawn."""
    sides = np.float32(plane.shape[::-1])
    reach = np.maximum(sides, 16)
    positions = np.clip(positions, -reach, 2 * reach)
    positions = np.where((positions < -3) | (positions > sides + 2), positions % 1 - 4, positions)
    padded = np.pad(plane, (0, MARGIN), constant_values=fill)
    return cv2.remap(padded, positions, None, cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)


def remapped(src, positions, interpolation, border, colour):
    positions = within_reach(positions, src, interpolation, border)
    planes = zip(np.moveaxis(src, 2, 0), colour, strict=True)
    if (src.dtype, interpolation, border) == (np.float32, "cubic", "constant"):
        return np.dstack([cubic_on_a_margin(plane, positions, own) for plane, own in planes])
    flag, mode = INTERPOLATIONS[interpolation], BORDERS[border]
    return np.dstack([cv2.remap(plane, positions, None, flag, None, mode, own) for plane, own in planes])
