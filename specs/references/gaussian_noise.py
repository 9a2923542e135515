import numpy as np
from philox import philox


def reference(src, *, sigma, seed):
    bands = []
    for top in range(0, len(src), 64):
        rows = src[top : top + 64]
        y, x, channel = np.indices(rows.shape, sparse=True)
        a, b, c, d = philox(seed, y + top, x, channel, 0)
        first, second = ((high * 2**21 + (low >> 11)) / 2**53 for high, low in ((a, b), (c, d)))
        normal = np.sqrt(-2 * np.log(1 - first)) * np.cos(2 * np.pi * second)
        bands.append(rows + np.float32(sigma) * normal.astype(np.float32))
    noisy = np.concatenate(bands)
    return noisy if src.dtype == np.float32 else np.rint(noisy).clip(0, np.iinfo(src.dtype).max).astype(src.dtype)
