"""Philox 4x32-10, from "Parallel Random Numbers: As Easy as 1, 2, 3" (Salmon, Moraes, Dror and Shaw, 2011)."""

import numpy as np

WORD = 2**32


def philox(key, *counters):
    first, second = divmod(key % 2**64, WORD)[::-1]
    a, b, c, d = np.broadcast_arrays(*(np.asarray(each, np.uint64) for each in counters))
    for _ in range(10):
        left, right = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (right >> 32) ^ b ^ first, right % WORD, (left >> 32) ^ d ^ second, left % WORD
        first, second = (first + 0x9E3779B9) % WORD, (second + 0xBB67AE85) % WORD
    return a, b, c, d


# One of the answers that were published with it.
assert list(map(int, philox(0, 0, 0, 0, 0))) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
