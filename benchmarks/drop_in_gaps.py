"""How far the drop-in lies from torchvision, for the transforms whose bits it cannot keep. Needs no GPU."""

import os

os.environ["MKL_CBWR"] = "COMPATIBLE"  # or torch's warps would depend on the processor

import torch
from torchvision import transforms
from torchvision.transforms import InterpolationMode, v2

import opspec

# Each range holds one value, so that both sides draw the same.
TRANSFORMS = {
    "GaussianBlur": v2.GaussianBlur(9, sigma=1.3),
    "Classic Resize with antialias=False": transforms.Resize((224, 224), antialias=False),
    "Classic bilinear rotation with a fill": transforms.RandomRotation((17, 17), InterpolationMode.BILINEAR, fill=50),
    "Contrast": v2.ColorJitter(contrast=(1.37, 1.37)),
}


def main() -> None:
    torch.manual_seed(0)
    images = [torch.randint(256, (3, *torch.randint(300, 600, (2,))), dtype=torch.uint8) for _ in range(32)]
    for title, transform in TRANSFORMS.items():
        pairs = zip(opspec.from_torchvision(transform)(images), map(transform, images), strict=True)
        gaps = torch.cat([(got.int() - wanted).abs().flatten() for got, wanted in pairs])
        print(f"{title}: up to {gaps.max()}, in {gaps.count_nonzero() / len(gaps) * 1e6:.1f} values in a million")


if __name__ == "__main__":
    main()
