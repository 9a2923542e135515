import cv2

INTERPOLATIONS = {"linear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST, "cubic": cv2.INTER_CUBIC}


def reference(src, *, height, width, interpolation):
    return cv2.resize(src, (width, height), interpolation=INTERPOLATIONS[interpolation])
