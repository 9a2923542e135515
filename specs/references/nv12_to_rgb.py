import cv2
import numpy as np

LUMA_WEIGHTS = {"bt601": (0.299, 0.587, 0.114), "bt709": (0.2126, 0.7152, 0.0722)}
# Black, then the spans of Y, U and V.
LEVELS = {"limited": (16, [219, 224, 224]), "full": (0, [255, 255, 255])}


def reference(src, *, matrix, range):
    if (matrix, range) == ("bt601", "limited"):
        return cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12)

    # The standards define the encoding: Y, then B - Y and R - Y, each scaled to a span of 1.
    luma = np.array(LUMA_WEIGHTS[matrix])
    red, _, blue = np.eye(3)
    encode = np.array([luma, (blue - luma) / (2 - 2 * luma[2]), (red - luma) / (2 - 2 * luma[0])])
    black, spans = LEVELS[range]
    decode = np.rint(np.linalg.inv(encode) * 255 / spans * 2**20).astype(np.int64)

    height = len(src) // 3 * 2
    chroma = src[height:].reshape(height // 2, -1, 2).repeat(2, axis=0).repeat(2, axis=1)
    yuv = np.dstack([src[:height], chroma]) - np.array([black, 128, 128])
    return np.clip((yuv @ decode.T + 2**19) >> 20, 0, 255).astype(np.uint8)
