import numpy as np
from philox import philox


def reference(src, *, rate, seed):
    chance = (philox(seed, *np.indices(src.shape[:2], sparse=True), 0, 0)[0] >> 8) / 2**24
    noisy = src.copy()
    noisy[chance < rate] = 1 if src.dtype == np.float32 else np.iinfo(src.dtype).max
    noisy[chance < np.float32(rate) / 2] = 0
    return noisy
