"""A decoder's planes in; faces blurred, boxes drawn and a logo laid over; NV12 out for the encoder."""

from typing import Annotated

import numpy as np

import opspec
from opspec import ops

Boxes = Annotated[int, opspec.Param(shape=("any", 4))]


@opspec.pipeline
def annotate(luma, chroma, logo, *, faces: Boxes, objects: Boxes):
    frame = ops.planes_to_rgb(luma, chroma, matrix="bt709")
    frame = ops.draw_boxes(ops.blur_boxes(frame, boxes=faces), boxes=objects, colors=[[0, 255, 0]], thickness=3)
    frame = ops.overlay(frame, logo, top=16, left=frame.width - logo.width - 16)
    return ops.rgb_to_yuv(frame, matrix="bt709")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    surface = rng.integers(16, 236, (540, 768), np.uint8)  # as a decoder pitches a 360x640 frame
    luma, chroma = surface[:360, :640], surface[360:, :640].reshape(180, 320, 2)
    logo = rng.integers(0, 256, (40, 120, 4), np.uint8)
    nv12 = annotate(luma, chroma, logo, faces=[[50, 60, 110, 140]], objects=[[30, 40, 200, 300], [400, 90, 700, 250]])
    print(nv12.shape, nv12.dtype)
