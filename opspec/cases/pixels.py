"""Images whose values find faults: ordinary, extreme, tied, and made of the semantics' own constants."""

from collections.abc import Sequence

import numpy as np

from opspec.dtypes import Array, Dtype, dtype_named, saturate

KINDS = ("random", "extreme", "constants", "ties", "narrow", "two-valued", "flat", "wild")
ORDINARY_MAGNITUDE = 1000
_LARGE_IMAGE = 2**20
_SPECKS = 16

Shape = tuple[int, int, int]


def draw_image(kind: str, dtype: Dtype, shape: Shape, constants: Sequence[float], rng: np.random.Generator) -> Array:
    if kind == "wild" and dtype.is_float:  # any bit pattern, with signalling NaNs made quiet
        with np.errstate(all="ignore"):
            values = random_bits(dtype, shape, rng)
            return np.where(np.isnan(values), np.asarray(np.nan, dtype.numpy), values)
    ordinary = _ordinary(dtype, shape, rng)
    match kind:
        case "extreme":
            return np.where(rng.random(shape) < 0.7, rng.choice(_extremes(dtype), shape), ordinary)
        case "constants":
            return _of_constants(constants, dtype, shape, rng)
        case "ties":
            return saturate(rng.integers(-8, 520, shape) / (2 if dtype.is_float else 4), dtype)
        case "narrow":
            return saturate(ordinary.flat[0].astype(np.float64) + rng.integers(0, 9, shape), dtype)
        case "two-valued":
            darkest = 0 if dtype.is_float else dtype.lowest
            return rng.choice(saturate(np.array([darkest, dtype.full_scale]), dtype), shape)
        case "ramp":
            return _ramp(dtype, shape, rng)
        case "bright":
            return np.full(shape, dtype.full_scale, dtype.numpy)
        case "mostly-bright":
            ordinary.reshape(-1, shape[2])[shape[0] * shape[1] // 16 :] = dtype.full_scale
        case "light" if not dtype.is_float and dtype.name != "bool":
            return np.asarray(dtype.highest - (ordinary.view(f"u{dtype.size}") >> 3).view(dtype.numpy))
        case "specks" | "holes":
            return _sparse(ordinary, 0 if kind == "specks" else dtype.full_scale, rng)
        case "black":
            return np.zeros(shape, dtype.numpy)
        case "unit" if dtype.is_float:
            return saturate(rng.random(shape, np.float32), dtype)
        case "flat":
            return np.broadcast_to(ordinary[:1, :1], shape).copy()
    return ordinary


def random_bits(dtype: Dtype, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    if dtype.name == "bool":
        return random_bits(dtype_named("int8"), shape, rng) < 0
    size = int(np.prod(shape)) * dtype.size
    if size > _LARGE_IMAGE:
        return rng.bit_generator.random_raw(size // 8 + 1).view(np.uint8)[:size].view(dtype.numpy).reshape(shape)
    return np.frombuffer(bytearray(rng.bytes(size)), dtype.numpy).reshape(shape)


def _ordinary(dtype: Dtype, shape: Shape, rng: np.random.Generator) -> Array:
    if not dtype.is_float:
        return random_bits(dtype, shape, rng)
    # The last range suits an input that holds positions.
    ranges = [(0, 1), (0, 255), (-900, 900), (-2, min(max(shape[:2]) + 2, 900))]
    low, high = ranges[rng.integers(len(ranges))]
    if np.prod(shape) > _LARGE_IMAGE:  # doubles would take most of a case's time
        return (rng.random(shape, np.float32) * (high - low) + low).astype(dtype.numpy, copy=False)
    return saturate(rng.uniform(low, high, shape), dtype)


def _of_constants(constants: Sequence[float], dtype: Dtype, shape: Shape, rng: np.random.Generator) -> Array:
    exact = rng.choice(saturate(np.array([*constants[:8], 0], np.float64), dtype), shape)
    pool = _with_neighbours(dtype, constants)
    mixed = np.where(rng.random((*shape[:2], 1)) < 0.6, exact, rng.choice(pool, shape)).reshape(-1, shape[2])
    mixed[: len(pool)] = pool[: len(mixed), None]  # each of them at least once, in every channel
    return mixed.reshape(shape)


def _sparse(values: Array, ground: float, rng: np.random.Generator) -> Array:
    """In noise, an extreme or an `any` comes out the same whichever pixels are left out."""
    image = np.full_like(values, ground)
    rows, columns = (np.append(rng.integers(0, side, _SPECKS), side - 1) for side in values.shape[:2])
    image[rows, columns] = values[rows, columns]
    return image


def _ramp(dtype: Dtype, shape: Shape, rng: np.random.Generator) -> Array:
    span, stretch = int(rng.integers(2, 256)), int(rng.integers(0, 9)) + 1
    if dtype.size > 1:
        span *= stretch
    steps = np.linspace(0, span, shape[0] * shape[1]).reshape(*shape[:2], 1) + rng.integers(0, 256, shape[2])
    return saturate(steps / 256 if dtype.is_float else steps - span // 2, dtype)


def _extremes(dtype: Dtype) -> Array:
    values = [dtype.lowest, dtype.lowest + 1, -1, 0, 1, dtype.highest // 2, dtype.highest - 1, dtype.highest]
    if dtype.is_float:
        values += [np.nan, np.inf, -np.inf, -0.0]
        values += [1e-40, -1e-45, 6e-8, 1.2e-38]  # subnormal or nearly, in 32 or 16 bits
        values += [255.5, 65504, 65520, 2.0**31, -3e9, 2.0**24]  # at the limits of other dtypes
    return saturate(np.array(values, np.float64), dtype)


def _with_neighbours(dtype: Dtype, constants: Sequence[float]) -> Array:
    exact = np.array([*constants, 0], np.float64)
    values = saturate(np.concatenate([exact, exact - 1, exact + 1]), dtype)
    if not dtype.is_float:
        return values
    with np.errstate(all="ignore"):
        beside = [np.nextafter(saturate(exact, dtype), np.asarray(side, dtype.numpy)) for side in (-np.inf, np.inf)]
    return np.concatenate([values, *beside])
