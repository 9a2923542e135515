import numpy as np
from itu_r import decoded


def reference(src, *, format, matrix, range):
    if format in ("yuyv", "uyvy"):
        luma, chroma = np.moveaxis(src[..., :: 1 if format == "yuyv" else -1], 2, 0)
        return decoded(np.dstack([luma, chroma.reshape(len(src), -1, 2).repeat(2, axis=1)]), matrix, range)
    height = len(src) // 3 * 2
    if format in ("i420", "yv12"):
        chroma = np.moveaxis(src[height:].reshape(2, height // 2, -1), 0, 2)
    else:
        chroma = src[height:].reshape(height // 2, -1, 2)
    chroma = chroma[..., ::-1] if format in ("nv21", "yv12") else chroma
    return decoded(np.dstack([src[:height], chroma.repeat(2, axis=0).repeat(2, axis=1)]), matrix, range)
