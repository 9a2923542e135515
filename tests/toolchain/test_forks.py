"""A process forks while another of its threads compiles, as it does when a DataLoader starts its workers."""

import os

import pytest

from support import python

CODE = """
import os, sys, threading, time
import numpy as np
from opspec import ops
from opspec.toolchain import nvrtc

def work(name):
    frame = np.full((8, 64, 3), 7, np.uint8)
    if {builds_cubins}:
        return len(nvrtc.build(getattr(ops, name).kernels(None, frame, backend="emulated")[0], 90).code) > 0
    return getattr(ops, name)(frame).max() == 7

results = []
thread = threading.Thread(target=lambda: results.extend(map(work, ["dilate", "box_blur"])))
thread.start()
release, hold = os.pipe()
children = []
while thread.is_alive() and len(children) < 4:
    children.append(os.fork())
    if not children[-1]:
        os.close(hold)
        os.read(release, 1)  # it outlives the parent's compiles, with all that it inherited
        os._exit(0 if work("dilate") and work("flip") else 1)
    time.sleep(0.15 * len(children))
thread.join()
os.close(hold)
print(all(results), len(results), {{os.waitpid(child, 0)[1] for child in children}})
"""


@pytest.mark.parametrize("builds_cubins", [False, True])
def test_parent_and_children_go_on(tmp_path, builds_cubins):
    settings = os.environ | {"OPSPEC_CACHE_DIR": str(tmp_path)}
    assert python(CODE.format(builds_cubins=builds_cubins), env=settings, timeout=300) == "True 2 {0}\n"
