import numpy as np


def reference(src, *, matrix):
    out = src.astype(np.float32)
    # Not matmul: BLAS chooses the order of the sum, and whether to fuse it.
    red, green, blue = (np.multiply(out[..., [channel]], matrix[:, channel]) for channel in range(3))
    out[..., :3] = red + green + blue + matrix[:, 3]
    if src.dtype == np.float32:
        return out
    limits = np.iinfo(src.dtype)
    return np.rint(np.nan_to_num(out)).clip(limits.min, limits.max).astype(src.dtype)
