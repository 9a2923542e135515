import ml_dtypes
import numpy as np


def reference(src, *, dtype, scale, offset):
    out = np.multiply(src.astype(np.float32), scale) + offset
    if "float" in dtype:
        return out.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
    limits = np.iinfo(dtype)
    # float32 cannot hold int32's largest value, so clip in float64.
    return np.rint(np.nan_to_num(out)).astype(np.float64).clip(limits.min, limits.max).astype(dtype)
