import numpy as np
from philox import philox


def reference(src, *, sigma, seed):
    bands = []
    for top in range(0, len(src), 64):
        rows = src[top : top + 64]
        y, x, channel = np.indices(rows.shape, sparse=True)
        a, b, _, _ = philox(seed, y + top, x, channel, 0)
        first, second = (a >> 1 | 1).astype(np.float32).astype(np.float64) / 2**31, (b >> 8 | 1) / 2**24
        normal = np.sqrt(-2 * np.log(first)) * np.sin(np.pi * (second - 0.5))
        bands.append(rows + np.float32(sigma) * normal.astype(np.float32))
    noisy = np.concatenate(bands)
    return noisy if src.dtype == np.float32 else np.rint(noisy).clip(0, np.iinfo(src.dtype).max).astype(src.dtype)
