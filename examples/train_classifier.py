"""Train a small model on JPEG files, with torchvision's augmentation made fast by one line.

Give it a folder with a subfolder for each class. With none, it makes a few pictures of its own.
"""

import argparse
import tempfile
from pathlib import Path

import torch
from rich.progress import track
from torchvision.io import ImageReadMode, decode_jpeg, read_file, write_jpeg
from torchvision.transforms import v2

import opspec

RECIPE = v2.Compose(
    [
        v2.RandomResizedCrop(64),
        v2.RandomHorizontalFlip(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        v2.RandomErasing(0.1),
    ]
)


def make_pictures(folder):
    for label, name in enumerate(["red", "green", "blue"]):
        (folder / name).mkdir()
        for number in range(16):
            picture = torch.randint(128, (3, 90 + 7 * number, 200 - 5 * number), dtype=torch.uint8)
            picture[label] += 100
            write_jpeg(picture, str(folder / name / f"{number}.jpg"))


def train(folder, steps, batch):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    paths = sorted(path for path in folder.glob("*/*") if path.suffix.lower() in (".jpg", ".jpeg"))
    classes = sorted({path.parent.name for path in paths})
    labels = torch.tensor([classes.index(path.parent.name) for path in paths], device=device)
    layers = [torch.nn.Conv2d(3, 16, 5, 2), torch.nn.ReLU(), torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()]
    model = torch.nn.Sequential(*layers, torch.nn.Linear(16, len(classes))).to(device)
    optimiser = torch.optim.Adam(model.parameters(), 0.01)

    augment = opspec.from_torchvision(RECIPE)
    for _ in track(range(steps), "Training"):
        chosen = torch.randint(len(paths), (batch,)).tolist()
        images = decode_jpeg([read_file(str(paths[each])) for each in chosen], ImageReadMode.RGB, device=device)
        loss = torch.nn.functional.cross_entropy(model(augment(images)), labels[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    print(f"loss after {steps} steps: {loss.item():.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--batch", type=int, default=64)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as own:
        if given.folder is None:
            make_pictures(Path(own))
        train(given.folder or Path(own), given.steps, given.batch)
