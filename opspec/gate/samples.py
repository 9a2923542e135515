"""What to compute: images and params for every configuration, with no thought yet of memory or back ends."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import permutations
from typing import Any

import numpy as np

from opspec.artifacts.kernels import kernels_of
from opspec.cases.arguments import Draw, Sampler
from opspec.cases.compare import Mismatch, mismatch
from opspec.cases.configuration import Configuration
from opspec.cases.examples import read_example
from opspec.cases.pixels import KINDS, ORDINARY_MAGNITUDE, draw_image
from opspec.codegen.kernel import Addressing, Target
from opspec.dtypes import Array, dtype_named
from opspec.ir.nodes import Op
from opspec.ir.program import ParamSlot
from opspec.layouts import arrange, is_batched
from opspec.spec.model import Spec, Tolerance

BATCH_SIZE = 19, 56  # with room for several tiles and their margins
_LARGEST_SIDE, _LARGEST_PROBE = 4096, 2**16
_CONSTANTS_PROBED = 12


@dataclass(frozen=True, eq=False)
class Sample:
    """One HWC image for each input, and the params."""

    name: str
    configuration: Configuration
    images: list[Array]
    params: dict[str, Any]

    @property
    def id(self) -> str:
        return f"{self.configuration}/{self.name}"

    @cached_property
    def evaluated(self) -> Array:
        return self.configuration.evaluate(self.images, self.params)

    @cached_property
    def output_shape(self) -> tuple[int, int, int]:
        output = self.configuration.output
        height, width = self.configuration.before_launch(self.images, self.params, [output.height, output.width])
        return int(height), int(width), output.channels

    @cached_property
    def is_in_domain(self) -> bool:
        """Whether an oracle judges it: the cited one, or the reference that stands in for a `call`."""
        definition = self.configuration.spec.definition
        domain, oracle = definition.domain, definition.oracle
        if domain is None or oracle is None:
            return True
        sides = [*self.output_shape[:2], *(side for image in self.images for side in image.shape[:2])]
        if domain.max_size and max(sides) > domain.max_size:
            return False
        return bool(oracle.call and oracle.reference) or self.is_trusted

    @cached_property
    def is_trusted(self) -> bool:
        """Whether its pixels and params are among those for which the spec trusts its oracle."""
        configuration, condition = self.configuration, self.configuration.program.trusted
        if condition is not None and not configuration.before_launch(self.images, self.params, [condition])[0]:
            return False
        limit = largest_trusted_pixel(configuration)
        floats = (
            image.astype(np.float32, copy=False) for image in self.images if dtype_named(image.dtype.name).is_float
        )
        return limit is None or all(-limit <= image.min() and image.max() <= limit for image in floats)

    def as_call(self, layout: str | None = None) -> tuple[list[Array], dict[str, Any]]:
        """Images and keywords in a layout that the cell supports, for an NHWC result that is a batch of one."""
        configuration = self.configuration
        layout = layout or min(configuration.layouts, key=len)
        images = [
            arrange(image[None] if is_batched(layout) else image, layout) if buffer.follows_layout else image
            for buffer, image in zip(configuration.inputs, self.images, strict=True)
        ]
        return images, {**configuration.options, **self.params, "layout": layout, "out_layout": "NHWC"}

    def against_oracle(self, got: Array, wanted: Array, tolerances: list[Tolerance] | None = None) -> Mismatch | None:
        domain = self.configuration.spec.definition.domain
        signed_zero = not (domain and domain.finite)
        return mismatch(got, wanted, self.configuration.tolerances if tolerances is None else tolerances, signed_zero)

    def against_evaluator(self, got: Array) -> Mismatch | None:
        return mismatch(got, self.evaluated)


@dataclass
class Samples:
    """A configuration's samples. Those of `batch` share their sizes and params; those of `varied`, their sizes."""

    configuration: Configuration
    batch: list[Sample] = field(default_factory=list)
    varied: list[Sample] = field(default_factory=list)
    edges: list[Sample] = field(default_factory=list)
    probes: list[Sample] = field(default_factory=list)
    extra: list[Sample] = field(default_factory=list)  # for the evaluator and the reference alone

    @property
    def all(self) -> list[Sample]:
        return [*self.batch, *self.varied, *self.edges, *self.probes, *self.extra]


def largest_trusted_pixel(configuration: Configuration) -> float | None:
    """Of a float image, in magnitude. None if even NaN is trusted."""
    domain = configuration.spec.definition.domain
    if domain is None or not (domain.finite or domain.magnitude):
        return None
    # An absolute tolerance on floats can only hold up to some magnitude.
    is_absolute = any(each.abs for each in configuration.tolerances)
    return domain.magnitude or (ORDINARY_MAGNITUDE if is_absolute else float(np.finfo(np.float32).max))


def generator(seed: int, *names: object) -> np.random.Generator:
    """A stream of its own for each purpose, so that one case can be replayed without the others."""
    return np.random.default_rng([seed, zlib.crc32(repr(names).encode())])


def draw_samples(configuration: Configuration, seed: int, thorough: bool, probed: set[object] | None) -> Samples:
    """`thorough` adds sizes around the tile's edges. Constants not yet `probed` are tried as sizes and params."""
    maker = Maker(configuration, generator(seed, str(configuration)))
    samples = Samples(configuration)
    is_default = configuration.has_default_options
    first = maker.sampler.valid(BATCH_SIZE, typical=is_default, match=not is_default)
    if first is None:
        return samples
    samples.batch = [maker.sample(kind, first, kind) for kind in ("random", "extreme", "constants")]
    for number in range(3 if thorough else 1):
        draw = maker.sampler.valid(first.sizes[0], match=number == 0)
        if draw and draw.sizes[0] == first.sizes[0]:
            samples.varied.append(maker.sample(f"params-{number}", draw, "random"))
    for number, size in enumerate(_edge_sizes(configuration) if thorough else [(1, 1), (2, 3)]):
        samples.edges += maker.at(f"{size[0]}x{size[1]}", size, KINDS[number % len(KINDS)], match=number % 2 == 0)
    domain = configuration.spec.definition.domain
    if domain and domain.max_size and domain.max_size < max(BATCH_SIZE):
        size = min(BATCH_SIZE[0], domain.max_size - 1) or 1, domain.max_size
        for kind in KINDS[:3]:
            samples.edges += maker.at(f"{kind}-in-domain", size, kind, match=True)
    if domain and domain.where:
        trusted = Maker(configuration, generator(seed, str(configuration), "trusted"), trusted=True)
        for number in range(12 if thorough else 3):
            samples.extra += trusted.at(f"trusted-{number}", (9 + number, 35 + number), KINDS[number % 3], match=True)
    samples.probes = [] if probed is None else list(maker.probes(probed))
    for number in range(_extra_count(configuration) if thorough else 0):
        size = 4 + number % 5, 17 + number % 16
        samples.extra += maker.at(f"extra-{number}", size, "random" if number % 4 == 3 else "ramp")
    return samples


def _extra_count(configuration: Configuration) -> int:
    """Params, and the statistics that a reduction takes, have one value in a whole image, so they need many images."""
    program = configuration.program
    reduced = [program.buffers[name] for stage in program.stages if stage.bins for name in stage.stores]
    bins = [program.graph.ranges[table.width].high for table in reduced]
    if bins:
        return 120 if max(bins) <= 256 else 4
    return 12 if program.params else 0


def _edge_sizes(configuration: Configuration) -> list[tuple[int, int]]:
    kernels = kernels_of(configuration, configuration.layouts[0], Target.GPU, Addressing.ALIGNED)
    sizes = [(1, 1), (2, 3), (1, 9), (11, 1)]
    for (width, height), threads in dict.fromkeys((each.tile, each.threads) for each in kernels if each.tile != (1, 1)):
        sizes += [(max(height + step, 1), max(count * width + step, 1)) for count in (1, 3) for step in (-1, 0, 1)]
        sizes += [(2 * height + 1, 5 * width + 2), (height, threads * width + 1), (height + 1, threads * width - 1)]
    return list(dict.fromkeys([*sizes, (7, 5), (37, 21), (12, 67)]))


def example_samples(spec: Spec) -> Iterator[Sample]:
    """Those that can be read. `test.examples` reports the rest."""
    for number, written in enumerate(spec.definition.examples, start=1):
        with suppress(ValueError):
            for example in read_example(spec, written):
                yield Sample(f"example-{number}", example.configuration, example.images, example.params)


def steady_maker(configuration: Configuration, seed: int, purpose: str, number: int = 0) -> "Maker":
    """Only its pixels follow the seed. With a reference beside the `call`, every other one may leave the domain."""
    oracle = configuration.spec.definition.oracle
    is_trusted = number % 2 == 1 or not (oracle and oracle.call and oracle.reference)
    maker = Maker(configuration, generator(0, purpose, str(configuration)), is_trusted)
    maker.rng = generator(seed, purpose, str(configuration), "pixels")
    return maker


class Maker:
    def __init__(self, configuration: Configuration, rng: np.random.Generator, trusted: bool = False) -> None:
        self.configuration, self.rng = configuration, rng
        self.sampler = Sampler(configuration, rng, trusted)

    def sample(self, name: str, draw: Draw, kind: str) -> Sample:
        configuration = self.configuration
        scalars = [float(value) for value in draw.params.values() if not isinstance(value, list)]
        constants = [*configuration.constants, *scalars]
        images = [
            draw_image(kind, dtype_named(buffer.dtype), (*size, buffer.channels), constants, self.rng)
            for buffer, size in zip(configuration.inputs, draw.sizes, strict=True)
        ]
        return Sample(name, configuration, images, draw.params)

    def at(
        self,
        name: str,
        size: tuple[int, int],
        kind: str = "random",
        match: bool = False,
        pinned: dict[str, Any] | None = None,
    ) -> list[Sample]:
        draw = self.sampler.valid(size, pinned, match=match)
        return [self.sample(name, draw, kind)] if draw else []

    def probes(self, probed: set[object]) -> Iterator[Sample]:
        """The semantics' constants and their neighbours, as image sizes and as params."""
        configuration = self.configuration
        program = configuration.program
        wanted = dict.fromkeys(
            [_LARGEST_SIDE, *configuration.compared_constants[:64], *configuration.constants[:_CONSTANTS_PROBED]]
        )
        # A constant that is compared with is tried again wherever the comparisons differ.
        compared = frozenset(configuration.compared_constants)
        keys = {value: (configuration.dtype, value, compared if value in compared else None) for value in wanted}
        fresh = [value for value, key in keys.items() if key not in probed]
        probed.update(keys.values())
        if any(map(program.uses_position, program.stages)) or program.graph.find(configuration.values, Op.SYMBOL):
            yield from self._as_sizes(fresh)
        for name, slot in program.params.items():
            is_new = (configuration.dtype, name) not in probed
            probed.add((configuration.dtype, name))
            yield from self._as_param(slot, fresh, with_bounds=is_new)

    def _as_param(self, slot: ParamSlot, constants: list[float], with_bounds: bool) -> Iterator[Sample]:
        low, high, _ = slot.bounds
        values = [low, high] if with_bounds else []
        values += [value + step for value in constants for step in (-1, 0, 1)]
        for value in dict.fromkeys(values):
            if low <= value <= high and (value == int(value) or slot.kind != "int"):
                draw = self.sampler.valid((5, 11), {slot.name: value})
                if draw and draw.output[0] * draw.output[1] <= _LARGEST_PROBE:  # steering takes larger ones
                    yield self.sample(f"{slot.name}={value}", draw, "random")

    def _as_sizes(self, constants: list[float]) -> Iterator[Sample]:
        whole = [int(abs(value)) for value in constants if value == int(value) and 2 <= abs(value) <= _LARGEST_SIDE]
        sides = dict.fromkeys(side + step for side in whole for step in (-1, 0, 1, 2) if side + step <= _LARGEST_SIDE)
        sizes = [size for side in sides for size in ((side, 3), (2, side))]
        compared = [side for side in whole if side in self.configuration.compared_constants][:4]
        for height, width in [*permutations(compared, 2), *zip(compared, compared, strict=True)]:
            sizes += [(height + step, width + step) for step in (0, 1) if height * width <= 2**21]
        for size in dict.fromkeys(sizes):
            yield from self.at(f"side-{size[0]}x{size[1]}", size, match=True)
