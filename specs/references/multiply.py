import numpy as np


def reference(src, *, value):
    out = np.multiply(src.astype(np.float32), value)
    if src.dtype == np.float32:
        return out
    limits = np.iinfo(src.dtype)
    return np.rint(out).clip(limits.min, limits.max).astype(src.dtype)
