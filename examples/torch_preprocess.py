"""Turn video frames into a detector's input in one kernel, inside `torch.compile`, and map its boxes back."""

import torch

from opspec import ops

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIZE = {"height": 320, "width": 320}


@torch.compile(fullgraph=True, backend="aot_eager")
def infer(model, frames):
    return model(ops.detector_input(frames, **SIZE, out_layout="NCHW").float())


def main():
    frames = torch.randint(0, 256, (2, 720 * 3 // 2, 1280, 1), dtype=torch.uint8, device=DEVICE)  # NV12
    model = torch.nn.Conv2d(3, 8, kernel_size=16, stride=16).to(DEVICE)  # stands for a real detector
    with torch.no_grad():
        print("features:", tuple(infer(model, frames).shape))
    placed = ops.detector_input.report(frames, **SIZE)
    x, y = 160, 160
    print("the centre was at", ((x - placed["left"]) / placed["scale"], (y - placed["top"]) / placed["scale"]))


if __name__ == "__main__":
    main()
