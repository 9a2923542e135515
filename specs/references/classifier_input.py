import cv2
import numpy as np


def reference(src, *, short_side, size, mean, std):
    height, width = (short_side * side // min(src.shape[:2]) for side in src.shape[:2])
    top, left = round((height - size) / 2), round((width - size) / 2)
    crop = cv2.resize(src, (width, height))[top : top + size, left : left + size]
    full_scale = 1 if src.dtype.kind == "f" else np.iinfo(src.dtype).max
    return (crop.astype(np.float32) / np.float32(full_scale) - mean) / std
