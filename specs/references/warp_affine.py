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


def within_reach(positions, src, border):
    """OpenCV leaves NaN and huge positions undefined, and on int16 images saturates them to 16 bits."""
    positions = np.clip(np.nan_to_num(positions, nan=-FAR), -FAR, FAR)
    if src.dtype != np.int16 or border in ("constant", "replicate"):
        return positions
    sides = np.float32([src.shape[1], src.shape[0]])
    period = 2 * np.maximum(sides - (border == "reflect101"), 1)
    return np.fmod(positions, period)


def reference(src, *, matrix, height, width, fill, interpolation, border):
    y, x = np.indices((height, width), np.float32)
    with np.errstate(all="ignore"):
        inverse = cv2.invertAffineTransform(matrix).astype(np.float32)
        u, v = (m[0] * x + (m[1] * y + m[2]) for m in inverse)
    positions = within_reach(np.dstack([u, v]), src, border)
    colour = (fill + 0).tolist()  # OpenCV keeps a -0 in some columns and not in others
    flag, planes = INTERPOLATIONS[interpolation], zip(np.moveaxis(src, 2, 0), colour, strict=True)
    return np.dstack([cv2.remap(plane, positions, None, flag, None, BORDERS[border], own) for plane, own in planes])
