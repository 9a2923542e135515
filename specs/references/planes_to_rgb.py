import cv2
import numpy as np
from itu_r import decoded


def reference(luma, chroma, *, matrix, range):
    height, width = luma.shape[:2]
    if (matrix, range, luma.dtype) == ("bt601", "limited", np.uint8):
        even = np.pad(luma, [(0, height % 2), (0, width % 2), (0, 0)])
        return cv2.cvtColorTwoPlane(even, chroma, cv2.COLOR_YUV2RGB_NV12)[:height, :width]
    return decoded(np.dstack([luma, chroma.repeat(2, axis=0).repeat(2, axis=1)[:height, :width]]), matrix, range)
