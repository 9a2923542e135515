"""The host time of one warm call on a tiny image, beside a bare CuPy launch and CV-CUDA. Needs torch and CV-CUDA."""

import statistics
import time

import cupy
import cvcuda
import torch

from opspec import ops

CALLS = 500


def microseconds(call):
    call()
    rounds = []
    for _ in range(21):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        rounds.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(rounds)


def main():
    source, dst = cupy.zeros((2, 8, 8, 4), "uint8")
    tensor = torch.zeros(1, 8, 8, 4, dtype=torch.uint8, device="cuda")
    bare = cupy.RawKernel('extern "C" __global__ void bare(char* source, char* dst) {}', "bare")

    def peer():
        return torch.as_tensor(cvcuda.flip(cvcuda.as_tensor(tensor, "NHWC"), 1).cuda(), device="cuda")

    calls = {
        "A bare CuPy launch": lambda: bare((1,), (1,), (source, dst)),
        "`flip_into` on CuPy arrays": lambda: ops.flip_into(dst, source),
        "`flip`, torch in and out": lambda: ops.flip(tensor),
        "CV-CUDA's `flip`, torch in and out": peer,
    }
    print("| Call | Host time, µs |\n|---|---|")
    for name, call in calls.items():
        print(f"| {name} | {microseconds(call):.1f} |")


if __name__ == "__main__":
    main()
