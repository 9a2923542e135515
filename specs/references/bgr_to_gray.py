import cv2


def reference(src):
    return cv2.cvtColor(src, cv2.COLOR_BGR2GRAY)
