import cv2

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}


def reference(src, *, weights, ksize, border):
    return cv2.filter2D(src, -1, weights, borderType=BORDERS[border])
