import cv2
import numpy as np
from itu_r import encoding


def encoded(sums, count, matrix, range, is_deep):
    """From the sums of `count` pixels."""
    (rows, black), bits = encoding(matrix, range, is_deep), 28 if is_deep else 20
    codes = ((sums @ np.rint(rows / count * 2**bits).astype(np.int64).T + 2 ** (bits - 1)) >> bits) + black
    return (np.clip(codes, 0, 1023) << 6).astype(np.uint16) if is_deep else np.clip(codes, 0, 255).astype(np.uint8)


def reference(src, *, format, matrix, range):
    rgb, (height, width), is_deep = src[..., :3].astype(np.int64), src.shape[:2], format == "p010"
    yuv = encoded(rgb, 1, matrix, range, is_deep)
    luma, chroma = yuv[..., 0], yuv[::2, ::2, 1:]
    if format in ("yuyv", "uyvy"):
        chroma = encoded(rgb[:, ::2] + rgb[:, 1::2], 2, matrix, range, is_deep)[..., 1:].reshape(height, width)
        return np.dstack([luma, chroma] if format == "yuyv" else [chroma, luma])
    if (matrix, range, is_deep) == ("bt601", "limited", False):
        planar = cv2.cvtColor(src, cv2.COLOR_RGB2YUV_I420)
        luma, chroma = planar[:height], np.moveaxis(planar[height:].reshape(2, height // 2, -1), 0, 2)
    chroma = chroma[..., ::-1] if format in ("nv21", "yv12") else chroma
    chroma = np.moveaxis(chroma, 2, 0) if format in ("i420", "yv12") else chroma
    return np.vstack([luma, chroma.reshape(-1, width)])
