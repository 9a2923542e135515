import cv2
import numpy as np

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}


def reference(src, *, dx, dy, ksize, border):
    # Sums of 16-bit pixels can outgrow float32, so they are taken in double and rounded once.
    depth = {"uint8": cv2.CV_16S, "float32": cv2.CV_32F}.get(src.dtype.name, cv2.CV_64F)
    out = cv2.Sobel(src, depth, dx, dy, ksize=ksize, borderType=BORDERS[border])
    return out if src.dtype == np.uint8 else out.astype(np.float32)
