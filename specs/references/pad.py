import cv2

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT,
    "reflect101": cv2.BORDER_REFLECT_101,
    "wrap": cv2.BORDER_WRAP,
}


def reference(src, *, top, bottom, left, right, fill, border):
    return cv2.copyMakeBorder(src, top, bottom, left, right, BORDERS[border], value=fill.tolist())
