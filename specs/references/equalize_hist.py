import cv2
import numpy as np


def reference(src):
    return np.dstack([cv2.equalizeHist(plane) for plane in cv2.split(src)])
