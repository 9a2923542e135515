"""The scoreboard's jobs in OpenCV, on images that are already in host memory.

Each core takes whole images, which scales better than OpenCV's own threads within one. OpenCV has nothing like
Pillow's antialiased resize.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import cupy
import cv2
import numpy as np
from jobs.batches import CROPS, MEAN, STD, Job, rotation

from opspec.bench.timing import Timing, measure
from opspec.environment import usable_cores

# A table for each channel is OpenCV's fastest way from bytes to a function of them.
LEVELS = np.arange(256, dtype=np.float32)
GAINED = np.rint(LEVELS[None, :, None] * np.float32([1.1, 1.0, 0.9])).clip(0, 255).astype(np.uint8)
UNIT = np.tile(LEVELS / 255, (3, 1))
NORMALIZED = (UNIT - np.float32(MEAN)[:, None]) / np.float32(STD)[:, None]
CENTRED = (UNIT - CROPS.steps["normalize"]["mean"]) / CROPS.steps["normalize"]["std"]
HALF_BITS = UNIT.astype(np.float16).view(np.uint16)
ROTATION = np.array(rotation(15))


def to_planes(image: np.ndarray, tables: np.ndarray, dst: np.ndarray) -> None:
    for channel, table, plane in zip(cv2.split(image), tables, dst, strict=True):
        cv2.LUT(channel, table, plane)


def compositor(dst: np.ndarray, base: np.ndarray, overlay: np.ndarray) -> None:
    alpha = cv2.extractChannel(overlay, 3).astype(np.float32)
    cv2.blendLinear(overlay, base, alpha, 255 - alpha, dst)
    dst[..., 3] = 255


def detector_input(dst: np.ndarray, frame: np.ndarray) -> None:
    small = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12), (640, 360))
    boxed = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
    to_planes(boxed, HALF_BITS, dst.view(np.uint16))


# Each takes one sample's output, then its inputs.
FORMS: dict[str, Callable[..., object]] = {
    "compositor": compositor,
    "bgr_to_gray": lambda dst, src: cv2.cvtColor(src, cv2.COLOR_BGR2GRAY, dst),
    "convert_to": lambda dst, src: cv2.LUT(src, GAINED, dst),
    "normalize": lambda dst, src: to_planes(src, NORMALIZED, dst),
    "flip": lambda dst, src: cv2.flip(src, 1, dst),
    "rgb_to_hsv": lambda dst, src: cv2.cvtColor(src, cv2.COLOR_RGB2HSV, dst),
    "resize": lambda dst, src: cv2.resize(src, (dst.shape[1], dst.shape[0]), dst),
    "classifier_input": lambda dst, src: to_planes(cv2.resize(src, (455, 256))[16:240, 116:340], UNIT, dst),
    "detector_input": detector_input,
    "warp_affine": lambda dst, src: cv2.warpAffine(src, ROTATION, (1920, 1080), dst),
    "gaussian_blur": lambda dst, src: cv2.GaussianBlur(src, (5, 5), 1.1, dst),
    "box_blur": lambda dst, src: cv2.blur(src, (5, 5), dst),
    "median_blur": lambda dst, src: cv2.medianBlur(src, 3, dst),
    "dilate": lambda dst, src: cv2.dilate(src, None, dst),
    "equalize_hist": lambda dst, src: cv2.equalizeHist(src, dst),
    "clahe": lambda dst, src: cv2.createCLAHE().apply(src, dst),
    "crops": lambda dst, crop: to_planes(cv2.resize(crop, (dst.shape[2], dst.shape[1])), CENTRED, dst),
}


def run(job: Job, images: list[cupy.ndarray], dst: cupy.ndarray) -> tuple[Timing, np.ndarray] | None:
    if job.operator not in FORMS:
        return None
    outputs, batches = np.zeros(dst.shape, dst.dtype), [image.get() for image in images]
    if job is CROPS:
        boxes = zip(*CROPS.steps["crop"].values(), strict=True)
        batches = [[batches[0][y : y + height, x : x + width] for y, x, height, width in boxes]]
    cv2.setNumThreads(1)
    with ThreadPoolExecutor(usable_cores()) as pool:
        timing = measure(lambda: list(pool.map(FORMS[job.operator], outputs, *batches)), on_gpu=False)
    return timing, outputs[-1]
