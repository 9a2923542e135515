import cv2
import numpy as np


def reference(src):
    span = [0, np.iinfo(src.dtype).max + 1]
    counts = [cv2.calcHist([src], [channel], None, [256], span).ravel() for channel in range(src.shape[2])]
    return np.dstack(counts).astype(np.int32)
