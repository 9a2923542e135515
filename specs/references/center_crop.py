import numpy as np
from PIL import Image


def reference(src, *, height, width):
    top, left = round((src.shape[0] - height) / 2), round((src.shape[1] - width) / 2)
    box = left, top, left + width, top + height
    planes = [Image.fromarray(plane.astype(np.float32)).crop(box) for plane in src.transpose(2, 0, 1)]
    return np.dstack(planes).astype(src.dtype)
