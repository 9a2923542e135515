"""The workloads of `growth.py`. Each takes a size, sets its data up, and returns the work to measure."""

import io
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import opspec
from opspec import ops
from opspec.api.chain import chain_of
from opspec.api.steps import Step
from opspec.cli import app
from opspec.lang.lower import lower
from opspec.spec.loader import parse
from opspec.toolchain import warm_start

Work = Callable[[], object]

SCRATCH = tempfile.TemporaryDirectory()

PLAIN_SPEC = """\
opspec: 1
name: Shift{number}
summary: Add {number} to each value.
support: {{dtypes: [uint8], channels: [3]}}
semantics: out = src + {number}
oracle: {{cites: numpy.add}}
"""
PIPELINE_SPEC = """\
opspec: 1
name: Shift{number}
summary: Shift an image's values, then invert them.
support: {{dtypes: [uint8], channels: [3]}}
pipeline: [Shift{previous}, Invert]
oracle: {{cites: numpy.add}}
"""


@dataclass(frozen=True)
class Workload:
    group: str
    title: str
    sizes: tuple[int, ...]
    prepare: Callable[[int], Work]


def random_images(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


def pixels(name: str, count: int) -> Work:
    return partial(getattr(ops, name), random_images(count // 1000, 1000))


def batch(count: int) -> Work:
    return partial(ops.gaussian_blur, random_images(count, 64, 64))


def listed(count: int) -> list[np.ndarray]:
    return [random_images(16 + index % 31, 16 + index % 37) for index in range(count)]


def new_list(count: int) -> Work:
    """A list that the operator has not seen, so that the checks and the geometry count too."""
    images = listed(count)
    return lambda: opspec.fuse(ops.flip)(images)


def new_list_into(count: int) -> Work:
    return partial(opspec.fuse(ops.flip).into, listed(count), listed(count))


def crops(count: int) -> Work:
    corners = [index % 200 for index in range(count)]
    boxes = ops.crop.step(top=corners, left=corners, height=[8 + corner for corner in corners], width=32)
    return partial(opspec.fuse(boxes, ops.resize.step(height=16, width=16)), random_images(512, 512))


def forget() -> None:
    """So that a run gains nothing from those before it."""
    for cached in (parse, lower, warm_start.plan, chain_of):
        cached.cache_clear()


def pointwise_steps() -> list[Step]:
    return [ops.convert_to.step(dtype="uint8", scale=1.1), ops.invert.step(), ops.solarize.step(threshold=128)]


def mixed_steps() -> list[Step]:
    resize = ops.resize.step(height=32, width=32)
    return [ops.invert.step(), ops.dilate.step(), ops.flip.step(), resize, ops.solarize.step(threshold=128)]


def chain(steps: Callable[[], list[Step]], length: int) -> Work:
    """Fuse, lower, and write the GPU's source. No C++ or CUDA compiler is run."""
    forget()
    chosen, image = list(islice(cycle(steps()), length)), random_images(32, 32)
    return lambda: opspec.fuse(*chosen).kernels(None, image, backend="emulated")


def project(count: int) -> Path:
    """Half of its specs are pipelines, which must find the specs that they name."""
    forget()
    root = Path(tempfile.mkdtemp(dir=SCRATCH.name))
    (root / "specs").mkdir()
    for number in range(count):
        text = (PIPELINE_SPEC if number % 2 else PLAIN_SPEC).format(number=number, previous=number - 1)
        (root / "specs" / f"shift{number}.yaml").write_text(text)
    return root


def load(count: int) -> Work:
    paths = list(project(count).glob("specs/*.yaml"))
    return lambda: [opspec.load(path) for path in paths]


def command(line: str, count: int) -> Work:
    arguments = [*line.split(), "--root", str(project(count))]

    def work() -> None:
        with redirect_stdout(io.StringIO()) as output:
            if app(arguments, standalone_mode=False):
                raise RuntimeError(f"`opspec {line}` failed:\n{output.getvalue()}")

    return work


PIXELS, IMAGES, STEPS, SPECS = (10**5, 10**6, 10**7), (100, 1000, 10_000), (5, 50, 500), (10, 100, 1000)
WORKLOADS = [
    Workload("pixels", "Pixels, Normalize", PIXELS, partial(pixels, "normalize")),
    Workload("pixels", "Pixels, GaussianBlur", PIXELS, partial(pixels, "gaussian_blur")),
    Workload("pixels", "Pixels, EqualizeHist", PIXELS, partial(pixels, "equalize_hist")),
    Workload("batch", "Images in a tensor", IMAGES, batch),
    Workload("batch", "Images in a list", IMAGES, new_list),
    Workload("batch", "Images in a list, `into`", IMAGES, new_list_into),
    Workload("batch", "Crops of one frame", IMAGES, crops),
    Workload("chain", "Pointwise steps", STEPS, partial(chain, pointwise_steps)),
    Workload("chain", "Mixed steps", STEPS, partial(chain, mixed_steps)),
    Workload("specs", "Specs, `load`", SPECS, load),
    Workload("specs", "Specs, `list`", SPECS, partial(command, "list")),
    Workload("specs", "Specs, `generate`", SPECS, partial(command, "generate")),
    Workload("specs", "Specs, `check --phase spec`", SPECS, partial(command, "check --all --phase spec")),
]
