import cv2
import numpy as np


def reference(src, *, clip_limit, tiles_y, tiles_x):
    clahe = cv2.createCLAHE(clip_limit, (tiles_x, tiles_y))
    return np.dstack([clahe.apply(plane) for plane in cv2.split(src)])
