import cv2
import numpy as np


def reference(src):
    code = cv2.COLOR_RGB2BGR if src.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    # cvtColor refuses int16, but moves the same bits when they are called uint16.
    bits = src.view(np.uint16) if src.dtype == np.int16 else src
    return cv2.cvtColor(bits, code).view(src.dtype)
