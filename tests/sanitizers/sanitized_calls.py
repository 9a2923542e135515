"""Calls on arrays that end exactly where their memory does, for a sanitizer to watch: `sanitized_calls.py BACKEND`."""

import sys
from pathlib import Path

import numpy as np

import opspec
from opspec import ops
from opspec.api import gpu
from opspec.api.libraries import InMemory
from opspec.toolchain import cxx

BACKEND = sys.argv[1]
ROTATION = [[0.9, 0.3, -2], [-0.3, 0.9, 4]]
CALLS = [
    (ops.convert_to, 3, {"dtype": "uint8", "scale": 1.5}),
    (ops.flip, 3, {}),
    (ops.resize, 3, {"height": 30, "width": 40}),
    (ops.warp_affine, 3, {"matrix": ROTATION, "height": 20, "width": 44}),
    (ops.warp_affine, 1, {"matrix": [[0, 1, 0], [-1, 0, 43]], "height": 44, "width": 20}),
    (ops.normalize, 1, {}),
    (ops.detector_input, 1, {"height": 32, "width": 32}),
    (ops.dilate, 3, {}),
    (ops.median_blur, 1, {}),
    (ops.gaussian_blur, 1, {"ksize": 31}),
    (ops.gaussian_blur, 3, {"ksize": 9}),
    (ops.erode, 3, {"ksize": 21}),
    (ops.box_blur, 1, {"ksize": 41}),
    (ops.sep_filter2d, 3, {"across": [0.5, 0.5], "down": [0.2, 0.5, 0.3]}),
    (ops.resize_antialias, 3, {"height": 5, "width": 12}),
    (ops.auto_contrast, 3, {}),
    (ops.clahe, 1, {"tiles_y": 3, "tiles_x": 2}),
    (ops.histogram, 4, {}),
    (ops.box_blur, 1, {"ksize": 5, "border": "constant"}),
    (ops.erode, 4, {}),
    (ops.sobel, 1, {}),
    (ops.laplacian, 1, {}),
    (ops.filter2d, 1, {"weights": 0.1}),
    (ops.equalize_hist, 1, {}),
    (opspec.load(Path(__file__).with_name("short_weights.yaml")), 1, {}),
]


def placed(array):
    return gpu.cupy().asarray(array) if BACKEND == "cuda" else array.copy()


def main():
    if BACKEND == "cuda":
        gpu.cupy().cuda.set_allocator(None)  # a pool would hide the ends of arrays
    rng = np.random.default_rng(0)
    calls = []
    for operator, channels, arguments in CALLS:
        sources = [rng.integers(0, 256, (24, width, channels), np.uint8) for width in (64, 54, 2)]
        calls += [(operator, [source], arguments, arguments) for source in sources]
    crop = opspec.fuse(ops.padded_crop.step(top=0, left=0, height=9, width=20), ops.invert.step())
    wild = np.array([-(2**62), -1, 3, 2**31, 2**62])
    on_device = placed(wild) if BACKEND == "cuda" else InMemory(wild)
    frame = rng.integers(0, 256, (24, 64, 3), np.uint8)
    calls.append(
        (
            crop,
            [frame],
            {"step1.top": on_device, "step1.left": on_device},
            {"step1.top": InMemory(wild), "step1.left": InMemory(wild)},
        )
    )
    if BACKEND != "cuda":
        cxx.build([k for op, images, given, _ in calls for k in op.kernels(None, *images, backend=BACKEND, **given)])
    for operator, images, given, on_host in calls:
        got = operator(*map(placed, images), backend=BACKEND, **given)
        wanted = operator(*images, backend="numpy", **on_host)
        assert (got.get() if BACKEND == "cuda" else got).tobytes() == wanted.tobytes(), operator
    print(f"{len(calls)} calls")


if __name__ == "__main__":
    main()
