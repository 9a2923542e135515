import cv2
import numpy as np
from sampling import remapped


def reference(src, *, matrix, height, width, fill, interpolation, border):
    y, x = np.indices((height, width), np.float32)
    with np.errstate(all="ignore"):
        inverse = cv2.invert(matrix)[1].astype(np.float32)
        u, v, w = (m[0] * x + (m[1] * y + m[2]) for m in inverse)
        positions = np.dstack([u * (1 / w), v * (1 / w)])
    colour = (fill + 0).tolist()  # OpenCV keeps a -0 in some columns and not in others
    return remapped(src, positions, interpolation, border, colour)
