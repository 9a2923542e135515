"""The core's tests, again on builds with sanitizers. `make test-sanitizers` runs these."""

import os
import platform
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from support import ROOT

ON_THE_FAKE_GPU = ["-p", "fake_gpu", "-m", "gpu"]
GPU_FILES = [f"tests/api/test_{name}.py" for name in ("streams", "graphs", "devices", "latch")]
HOST_FILES = [f"tests/api/test_{name}.py" for name in ("batches", "foreign_arrays", "latch", "repeated_calls")]
A_PARAM_THAT_ENDS_EARLY = """
import other_core, numpy as np, opspec
table = np.lib.stride_tricks.as_strided(np.zeros(2000, np.uint8), (8, 256), (256, 1))
opspec.ops.lut.check(np.zeros((8, 2, 2, 1), np.uint8), table=table)
"""
TWO_THREADS_WRITE_ONE_IMAGE = """
import other_core, numpy as np, opspec, threading
source, dst = np.zeros((2, 2000, 2000), np.uint8)
threads = [threading.Thread(target=lambda: [opspec.ops.invert_into(dst, source) for _ in range(20)]) for _ in range(2)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
"""


def python_under(sanitizers, runtime, folder, **settings):
    flags = ["-O1", "-g1", f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all", "-ffp-contract=off"]
    unit = "".join(f'#include "{path}"\n' for path in sorted((ROOT / "opspec/core").rglob("*.cpp")))
    build = ["g++", "-std=c++17", "-shared", "-fPIC", *flags, "-D_GLIBCXX_ASSERTIONS", "-DPy_LIMITED_API=0x030b0000"]
    headers = f"-I{sysconfig.get_path('include')}"
    subprocess.run([*build, headers, "-xc++", "-", "-o", folder / "core.so"], input=unit, text=True, check=True)
    libraries = [subprocess.getoutput(f"g++ -print-file-name={name}") for name in (runtime, "libstdc++.so")]
    settings |= {"OTHER_CORE": str(folder / "core.so"), "PYTHONMALLOC": "malloc"}
    settings["PYTHONPATH"] = os.pathsep.join(map(str, [ROOT, ROOT / "tests", Path(__file__).parent]))

    def run(*arguments):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        fixed_addresses = ["setarch", platform.machine(), "-R"]  # ThreadSanitizer needs that on recent kernels
        command = [*fixed_addresses, "env", f"LD_PRELOAD={' '.join(libraries)}", sys.executable, *arguments]
        return subprocess.run(command, cwd=ROOT, env=inherited | settings, capture_output=True, text=True)

    return run


def assert_tests_pass(python, least, *arguments):
    result = python("-m", "pytest", "-p", "other_core", "-p", "no:cacheprovider", "-q", "--capture=sys", *arguments)
    assert result.returncode == 0, result.stderr[:6000] + result.stdout[-3000:]
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= least


def test_addresses_and_undefined_behaviour(tmp_path):
    python = python_under(
        "address,undefined", "libasan.so", tmp_path, ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1"
    )
    assert "heap-buffer-overflow" in python("-c", A_PARAM_THAT_ENDS_EARLY).stderr
    assert_tests_pass(python, 250, "tests/core", "tests/released", *HOST_FILES)
    assert_tests_pass(python, 30, *ON_THE_FAKE_GPU, *GPU_FILES)


def test_threads(tmp_path):
    settings = {
        "TSAN_OPTIONS": "halt_on_error=1",
        "OPSPEC_CXXFLAGS": "-O1 -fsanitize=thread",
        "OPENBLAS_NUM_THREADS": "1",
    }
    python = python_under("thread", "libtsan.so", tmp_path, **settings)
    assert "data race" in python("-c", TWO_THREADS_WRITE_ONE_IMAGE).stderr
    threaded = ["tests/api/test_host_threads.py", "tests/api/test_latch.py", "-k", "compete or (latch and thread)"]
    assert_tests_pass(python, 2, *threaded)
    assert_tests_pass(python, 2, *ON_THE_FAKE_GPU, *GPU_FILES, "-k", "thread")
