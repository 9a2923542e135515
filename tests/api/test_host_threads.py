"""The host's threads share a launch, whoever else is calling."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from opspec import ops
from support import assert_same, image, python


def test_callers_that_compete_for_the_pool_get_their_own_results(monkeypatch):
    monkeypatch.setenv("OPSPEC_THREADS", "5")
    frames = [image(700, 1001, 1, seed=seed) for seed in range(4)]

    def repeatedly(frame):
        wanted = np.bincount(frame.ravel(), minlength=256)
        for _ in range(40):
            assert_same(ops.invert(frame), ~frame)
            assert ops.histogram(frame).ravel().tolist() == wanted.tolist()  # a block that ran twice would show

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(repeatedly, frames))


def test_a_first_call_from_a_thread_that_outlives_the_main_one():
    code = """
        import threading, numpy as np, opspec
        def late():
            threading.main_thread().join()
            print(opspec.ops.invert(np.zeros((1, 2), np.uint8)).sum())
        threading.Thread(target=late).start()
    """
    assert python(code) == "510\n"


def test_a_forked_child_starts_threads_of_its_own(monkeypatch):
    monkeypatch.setenv("OPSPEC_THREADS", "3")
    code = """
        import os, numpy as np
        from opspec import ops
        frame = np.ones((1000, 1000), np.uint8)
        ops.invert(frame)
        if os.fork() == 0:
            print(ops.invert(frame).sum(), len(os.listdir("/proc/self/task")), flush=True)
            os._exit(0)
        os.wait()
    """
    assert python(code, timeout=120) == "254000000 3\n"
