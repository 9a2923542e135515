import cv2


def reference(src, *, ksize):
    return cv2.medianBlur(src, ksize)
