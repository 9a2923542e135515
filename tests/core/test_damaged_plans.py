"""Bytes that are not a Plan are refused, and nothing is run."""

import struct
import zlib

import numpy as np
import pytest

import opspec
from opspec import ops
from opspec.api.compiler import Compiler
from opspec.api.signature import Signature
from opspec.core import native
from support import image

FRAME = image(9, 11, 3)
SIGNATURE = Signature(((ops.gaussian_blur.specs[0], False),))


def damaging(method, damage):
    """A chain whose compiler hands the core other bytes."""
    compiler = Compiler(SIGNATURE)
    honest = getattr(compiler, method)

    def damaged(*arguments):
        made, encoded = honest(*arguments)
        return made, damage(encoded)

    setattr(compiler, method, damaged)
    return native.chain(compiler, SIGNATURE)


def resealed(encoded):
    return struct.pack("<q", zlib.crc32(encoded[8:])) + encoded[8:]


def flipped(encoded, rng):
    place = rng.integers(len(encoded))
    return encoded[:place] + bytes([encoded[place] ^ 1 << rng.integers(8)]) + encoded[place + 1 :]


DAMAGE = {
    "a flipped bit": flipped,
    "cut short": lambda encoded, rng: encoded[: rng.integers(len(encoded))],
    "cut short and sealed": lambda encoded, rng: resealed(encoded[: rng.integers(8, len(encoded))]),
    "lengthened and sealed": lambda encoded, rng: resealed(encoded + bytes(int(rng.integers(1, 99)))),
    "of another version": lambda encoded, rng: resealed(
        encoded.replace(b"plan 1", b"plan 2").replace(b"nel 1", b"nel 0")
    ),
}


@pytest.mark.parametrize("method", ["plan", "kernel"])
@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_refused_before_anything_is_written(method, kind):
    rng, dst = np.random.default_rng(0), np.zeros_like(FRAME)
    for _ in range(25):
        chain = damaging(method, lambda encoded: DAMAGE[kind](encoded, rng))
        with pytest.raises(RuntimeError, match="a Plan is damaged, and was not run"):
            native.call(chain, ({},), (FRAME,), {}, dst, None)
    assert not dst.any()
    assert native.call(damaging(method, bytes), ({},), (FRAME,), {}, dst, None).any()


@pytest.mark.parametrize("method", ["plan", "kernel"])
def test_no_number_in_a_sealed_plan_takes_the_reader_outside_its_tables(method):
    """Under the sanitizers this finds a missing bound. Kernels are chosen and not run."""
    rng, refused = np.random.default_rng(0), 0

    def with_a_wild_word(encoded):
        small = [
            place for place in range(8, len(encoded) - 8) if encoded[place] and not any(encoded[place + 1 : place + 8])
        ]
        place, word = rng.choice(small), rng.choice([-1, 0, 1, 5, 200, 2**31, 2**62])
        return resealed(encoded[:place] + struct.pack("<q", word) + encoded[place + 8 :])

    for _ in range(300):
        try:
            native.kernels(damaging(method, with_a_wild_word), ({},), (FRAME,), {}, None)
        except (RuntimeError, MemoryError, opspec.InvalidArgument):
            refused += 1
    assert refused > 100
