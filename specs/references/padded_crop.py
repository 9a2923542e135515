import cv2
import numpy as np

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}


def nearby(start, length, side, border):
    """A start that sees the same pixels, but needs little padding."""
    if border in ("constant", "replicate"):
        return min(max(start, -length), side)
    return start % max(2 * side - 2 if border == "reflect101" else 2 * side, 1)


def reference(src, *, top, left, height, width, fill, border):
    rows, columns = src.shape[:2]
    top, left = nearby(top, height, rows, border), nearby(left, width, columns, border)
    margins = [max(overhang, 0) for overhang in (-top, top + height - rows, -left, left + width - columns)]
    planes = zip(np.moveaxis(src, 2, 0), fill.tolist(), strict=True)
    padded = np.dstack([cv2.copyMakeBorder(plane, *margins, BORDERS[border], value=value) for plane, value in planes])
    return padded[max(top, 0) :, max(left, 0) :][:height, :width]
