"""The fresh process of `first_call.py`. It takes a job as JSON, makes the one call, and prints its times as JSON."""

import json
import sys
import time
from importlib import import_module
from typing import Any

import cupy


def first_call(job: dict[str, Any]) -> dict[str, Any]:
    images = [cupy.zeros(job["shape"], "uint8") for _ in range(job["inputs"])]
    cupy.cuda.runtime.deviceSynchronize()

    start = time.perf_counter()
    opspec, ops = import_module("opspec"), import_module("opspec.ops")
    import_module("opspec.api.operators")  # the compiler, which `import opspec` puts off
    imported = time.perf_counter()
    if job["steps"]:
        operator = opspec.fuse(*(getattr(ops, name).step(**arguments) for name, arguments in job["steps"].items()))
    else:
        operator = getattr(ops, job["operator"])
    operator(*images, **job["arguments"])
    cupy.cuda.runtime.deviceSynchronize()
    finished = time.perf_counter()

    stages = operator.check(*images, **job["arguments"]).plan.stages
    return {
        "import_seconds": imported - start,
        "seconds": finished - imported,
        "compiles": opspec.stats().compiles,
        "is_pointwise": all(stage.is_pointwise for stage in stages),
    }


if __name__ == "__main__":
    print(json.dumps(first_call(json.loads(sys.argv[1]))))
