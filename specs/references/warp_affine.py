import cv2
import numpy as np
from sampling import remapped


def reference(src, *, matrix, height, width, fill, interpolation, border):
    y, x = np.indices((height, width), np.float32)
    with np.errstate(all="ignore"):
        inverse = cv2.invertAffineTransform(matrix).astype(np.float32)
        u, v = (m[0] * x + (m[1] * y + m[2]) for m in inverse)
    positions = np.dstack([u, v])
    colour = (fill + 0).tolist()  # OpenCV keeps a -0 in some columns and not in others
    return remapped(src, positions, interpolation, border, colour)
