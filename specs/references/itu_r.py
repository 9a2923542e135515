import numpy as np

LUMA_WEIGHTS = {"bt601": (0.299, 0.587, 0.114), "bt709": (0.2126, 0.7152, 0.0722), "bt2020": (0.2627, 0.678, 0.0593)}


def encoding(matrix, range, is_deep):
    """The matrix from RGB levels to YUV codes, and the codes of black."""
    luma, (red, _, blue) = np.array(LUMA_WEIGHTS[matrix]), np.eye(3)
    # The standards define Y, then B - Y and R - Y, each scaled to a span of 1.
    rows = np.array([luma, (blue - luma) / (2 - 2 * luma[2]), (red - luma) / (2 - 2 * luma[0])])
    step = 4 if is_deep else 1
    spans = np.array([219, 224, 224]) * step if range == "limited" else np.full(3, 256 * step - 1)
    black = np.array([16 * (range == "limited"), 128, 128]) * step
    return rows * spans[:, None] / (65535 if is_deep else 255), black


def decoded(yuv, matrix, range):
    is_deep = yuv.dtype == np.uint16
    rows, black = encoding(matrix, range, is_deep)
    weights = np.rint(np.linalg.inv(rows) * 2**20).astype(np.int64)
    rgb = (((yuv >> 6 * is_deep) - black) @ weights.T + 2**19) >> 20
    return np.clip(rgb, 0, np.iinfo(yuv.dtype).max).astype(yuv.dtype)
