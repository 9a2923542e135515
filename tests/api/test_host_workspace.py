"""A large workspace on the host is allocated once for each thread, and never holds a result."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import opspec
from opspec import ops
from support import assert_same, image

CHAIN = opspec.fuse(ops.normalize, ops.dilate)  # which stores 12 bytes for each pixel
LARGE = 1500, 2000, 3


def peak_bytes(source, result):
    tracemalloc.start()
    try:
        CHAIN.into(result, source)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_thread_allocates_only_for_its_first_call_and_for_a_larger_one():
    source, result = np.zeros((1600, *LARGE[1:]), np.uint8), np.empty((1600, *LARGE[1:]), np.float32)
    with ThreadPoolExecutor(1) as thread:
        peaks = [thread.submit(peak_bytes, source[:rows], result[:rows]).result() for rows in (1500, 1450, 1600, 1500)]
    assert [peak > 2**25 for peak in peaks] == [True, False, True, False]


def test_threads_do_not_share_a_workspace():
    sources = [image(*LARGE, seed=seed) for seed in range(2)] * 2
    with ThreadPoolExecutor(2) as threads:
        for source, result in zip(sources, threads.map(CHAIN, sources), strict=True):
            assert_same(result, ops.dilate(ops.normalize(source)))


def test_large_results_own_their_memory():
    assert ops.invert(np.zeros((2**13, 2**12), np.uint8)).base is None
