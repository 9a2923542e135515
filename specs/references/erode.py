import cv2
import numpy as np

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}


def reference(src, *, ksize, border):
    return cv2.erode(src, np.ones((ksize, ksize), np.uint8), borderType=BORDERS[border])
