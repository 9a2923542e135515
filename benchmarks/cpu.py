"""Time the CPU back end beside OpenCV on one 1080p image, at an equal thread count: `cpu.py THREADS`."""

import os
import sys

import cv2
import numpy as np

from opspec import ops
from opspec.bench.timing import device_name, measure

RNG = np.random.default_rng(0)
FRAME, OTHER = RNG.integers(0, 256, (2, 1080, 1920, 3), np.uint8)
GREY, NV12 = RNG.integers(0, 256, (1080, 1920), np.uint8), RNG.integers(0, 256, (1620, 1920), np.uint8)
TABLE = RNG.permutation(256).astype(np.uint8)
ROTATION = cv2.getRotationMatrix2D((960, 540), 15, 1)
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
CLAHE = cv2.createCLAHE()


def detector_chain(frame, dst):
    small = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), (640, 360))
    dst[...] = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3) / np.float32(255)


def classifier_chain(frame, dst):
    dst[...] = (cv2.resize(frame, (455, 256))[16:240, 116:340] / np.float32(255) - MEAN) / STD


# An operator, its images and arguments, and OpenCV's way, which takes the same images and `dst`.
JOBS = [
    ("invert", [FRAME], {}, lambda a, dst: cv2.bitwise_not(a, dst)),
    ("add_weighted", [FRAME, OTHER], {}, lambda a, b, dst: cv2.addWeighted(a, 0.5, b, 0.5, 0, dst)),
    ("threshold", [FRAME], {"threshold": 99, "value": 255}, lambda a, dst: cv2.threshold(a, 99, 255, 0, dst)),
    ("lut", [FRAME], {"table": TABLE}, lambda a, dst: cv2.LUT(a, TABLE, dst)),
    ("rgb_to_gray", [FRAME], {}, lambda a, dst: cv2.cvtColor(a, cv2.COLOR_RGB2GRAY, dst)),
    ("rgb_to_hsv", [FRAME], {}, lambda a, dst: cv2.cvtColor(a, cv2.COLOR_RGB2HSV, dst)),
    ("flip", [FRAME], {}, lambda a, dst: cv2.flip(a, 1, dst)),
    ("nv12_to_rgb", [NV12], {}, lambda a, dst: cv2.cvtColor(a, cv2.COLOR_YUV2RGB_NV12, dst)),
    ("resize", [FRAME], {"height": 720, "width": 1280}, lambda a, dst: cv2.resize(a, (1280, 720), dst)),
    (
        "warp_affine",
        [FRAME],
        {"matrix": ROTATION, "height": 1080, "width": 1920},
        lambda a, dst: cv2.warpAffine(a, ROTATION, (1920, 1080), dst),
    ),
    ("gaussian_blur", [FRAME], {"sigma": 1.1}, lambda a, dst: cv2.GaussianBlur(a, (5, 5), 1.1, dst)),
    ("box_blur", [FRAME], {"ksize": 5}, lambda a, dst: cv2.blur(a, (5, 5), dst)),
    ("median_blur", [FRAME], {}, lambda a, dst: cv2.medianBlur(a, 3, dst)),
    ("dilate", [FRAME], {}, lambda a, dst: cv2.dilate(a, None, dst)),
    ("equalize_hist", [GREY], {}, lambda a, dst: cv2.equalizeHist(a, dst)),
    ("clahe", [GREY], {}, lambda a, dst: CLAHE.apply(a, dst)),
    ("classifier_input", [FRAME], {}, classifier_chain),
    ("detector_input", [NV12], {}, detector_chain),
]


def row(name, images, arguments, peer):
    operator = getattr(ops, name)
    dst = operator(*images, **arguments)
    own = measure(lambda: operator.into(dst, *images, **arguments), on_gpu=False).seconds
    theirs = measure(lambda: peer(*images, dst), on_gpu=False).seconds
    return f"| {operator.specs[0].name} | {own * 1000:.2f} | {theirs * 1000:.2f} | {own / theirs:.1f} |"


def main(threads, *names):
    os.environ["OPSPEC_THREADS"] = threads
    cv2.setNumThreads(int(threads))
    print(f"{device_name(on_gpu=False)}, OpenCV {cv2.__version__}\n")
    print("| Operator | opspec, ms | OpenCV, ms | Times OpenCV's |\n|---|---|---|---|")
    for job in JOBS:
        if job[0] in names or not names:
            print(row(*job), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
