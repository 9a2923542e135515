"""A live overlay in Holoscan: captions arrive at a quarter of the camera's rate, and the latest one is blended in.

Pass `--gpu` to keep the frames on a GPU.
"""

import sys

import numpy as np
from holoscan.conditions import CountCondition, PeriodicCondition
from holoscan.core import Application, Operator

from opspec import ops
from opspec.integrations.holoscan import HoloscanOperator

if "--gpu" in sys.argv:
    import cupy as xp
else:
    xp = np

FRAMES = 12


class Source(Operator):
    """Emits BGRA frames whose one lit channel counts them."""

    def __init__(self, fragment, channel, alpha, *conditions, **keywords):
        self.channel, self.alpha, self.count = channel, alpha, 0
        super().__init__(fragment, *conditions, **keywords)

    def setup(self, spec):
        spec.output("output")

    def compute(self, op_input, op_output, context):
        self.count += 1
        frame = xp.zeros((36, 64, 4), np.uint8)
        frame[..., self.channel], frame[..., 3] = 20 * self.count, self.alpha
        op_output.emit(frame, "output")


class Screen(Operator):
    def setup(self, spec):
        spec.input("input")

    def compute(self, op_input, op_output, context):
        print("pixel:", *xp.asarray(op_input.receive("input"))[0, 0].tolist())


class LiveOverlay(Application):
    def compose(self):
        camera = Source(self, 0, 255, CountCondition(self, FRAMES), PeriodicCondition(self, 0.05), name="camera")
        captions = Source(
            self, 2, 128, CountCondition(self, FRAMES // 4), PeriodicCondition(self, 0.2), name="captions"
        )
        compositor = HoloscanOperator(self, ops.compositor, name="compositor")
        self.add_flow(camera, compositor, {("output", "base")})
        self.add_flow(captions, compositor, {("output", "overlay")})
        self.add_flow(compositor, Screen(self, name="screen"))


if __name__ == "__main__":
    LiveOverlay().run()
