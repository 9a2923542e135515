import cv2
import numpy as np

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}


def reference(src, *, ksize, border):
    if src.dtype in (np.uint16, np.int16):
        # Sums of 16-bit pixels can outgrow float32, so they are taken in double and rounded once.
        out = cv2.Laplacian(src.astype(np.float64), cv2.CV_64F, ksize=ksize, borderType=BORDERS[border])
        return out.astype(np.float32)
    depth = cv2.CV_16S if src.dtype == np.uint8 else cv2.CV_32F
    return cv2.Laplacian(src, depth, ksize=ksize, borderType=BORDERS[border])
