import cv2

BORDERS = {
    "reflect101": cv2.BORDER_REFLECT_101,
    "reflect": cv2.BORDER_REFLECT,
    "replicate": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}


def reference(src, *, ksize, border):
    return cv2.blur(src, (ksize, ksize), borderType=BORDERS[border])
