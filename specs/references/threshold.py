import cv2

MODES = {
    "binary": cv2.THRESH_BINARY,
    "binary_inv": cv2.THRESH_BINARY_INV,
    "trunc": cv2.THRESH_TRUNC,
    "tozero": cv2.THRESH_TOZERO,
    "tozero_inv": cv2.THRESH_TOZERO_INV,
}


def reference(src, *, mode, threshold, value):
    # OpenCV's SIMD loop and its scalar tail truncate NaN and -0 differently, so the answer would depend on the column.
    # One value per row, with gaps between the rows, sends them all through the scalar code.
    column = src.reshape(-1, 1).repeat(2, axis=1)[:, :1]
    if src.dtype.kind != "f":
        # Before 5.1, OpenCV wraps these where they pass 32 bits. Against 16-bit pixels, 2^30 means the same.
        threshold, value = (min(max(number, -(2**30)), 2**30) for number in (threshold, value))
    _, out = cv2.threshold(column, float(threshold), float(value), MODES[mode])
    return out.reshape(src.shape)
