"""Time opspec and CV-CUDA side by side, in one run on one GPU, and print a Markdown table.

Needs a GPU, the `oracles` extra and CV-CUDA 0.19 (`pip install cvcuda-cu13`). Name operators to time only those.
"""

import os
import runpy
import sys

import cupy
import cvcuda
import numpy as np
from jobs import JOBS, Job

from opspec import ops
from opspec.bench.timing import copy_speed, measure
from opspec.cases.configuration import Configuration
from opspec.layouts import interleave
from opspec.spec.matrix import default_options


def mismatch(job: Job, result: cupy.ndarray, wanted: np.ndarray) -> float:
    """The share of the last sample's values that differ from the oracle's."""
    last = interleave(result[-1].get(), job.arguments.get("out_layout", "NHWC")[1:])
    return float(np.mean(last != wanted.reshape(last.shape)))


def run(job: Job, copy: float) -> str:
    operator = getattr(ops, job.operator)
    images = [cupy.random.default_rng(seed).integers(0, 256, job.shape, cupy.uint8) for seed in range(job.inputs)]
    result = operator(*images, **job.arguments)
    samples = [image[-1].get() for image in images]
    (spec,) = operator.specs
    options = {name: job.arguments.get(name, value) for name, value in default_options(spec.definition).items()}
    arguments = Configuration(spec, options, "uint8", job.shape[3]).reference_arguments(job.arguments)
    wanted = runpy.run_path(str(spec.reference_path))["reference"](*samples, **arguments)
    if mismatch(job, result, wanted):
        raise SystemExit(f"{job.title} differs from its oracle")
    own = measure(lambda: operator.into(result, *images, **job.arguments), on_gpu=True).seconds
    share = (result.nbytes + sum(image.nbytes for image in images)) / own / copy
    row = f"| {job.title} | {own * 1000:.3f} | {f'{share:.0%}' if share < 1.1 else 'skips rows'} |"
    if job.peer is None:
        return f"{row} | | |"
    result.fill(0)
    tensors = cvcuda.as_tensor(result, job.arguments.get("out_layout", "NHWC")), cvcuda.as_tensor(images[0], "NHWC")
    peer = measure(job.peer(*tensors), on_gpu=True).seconds
    return f"{row} {peer * 1000:.3f} | {peer / own:.2f}x | {mismatch(job, result, wanted):.1%} |"


def main() -> None:
    os.environ["OPENCV_IPP"] = "disabled"
    copy = copy_speed(on_gpu=True)
    name = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    print(f"{name}, copy at {copy / 1e12:.2f} TB/s, CV-CUDA {cvcuda.__version__}\n")
    print("| Job | opspec, ms | Share of copy | CV-CUDA, ms | Speed-up | CV-CUDA's values off the oracle |")
    print("|---|---|---|---|---|---|")
    for job in JOBS:
        if job.operator in sys.argv[1:] or not sys.argv[1:]:
            print(run(job, copy), flush=True)


if __name__ == "__main__":
    main()
