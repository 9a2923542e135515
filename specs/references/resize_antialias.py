import numpy as np
from PIL import Image


def resize(plane, size):
    # Pillow's 32-bit mode holds both 16-bit dtypes, and leaves room for the overshoot.
    limits = np.iinfo(plane.dtype)
    resized = Image.fromarray(plane.astype(np.int32)).resize(size, Image.Resampling.BICUBIC)
    return np.clip(resized, limits.min, limits.max).astype(plane.dtype)


def reference(src, *, height, width, interpolation):
    rows, columns = src.shape[:2]
    down_first = height < rows and rows - height > 2 * (columns - width)
    between = (columns, height) if down_first else (width, rows)
    return np.dstack([resize(resize(plane, between), (width, height)) for plane in np.moveaxis(src, 2, 0)])
