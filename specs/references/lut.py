import cv2


def reference(src, *, table):
    return cv2.LUT(src, table)
