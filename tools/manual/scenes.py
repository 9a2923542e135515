"""The inputs that operators are shown on. An image is HWC, and in RGB order unless its name says otherwise."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageDraw
from skimage import data

from opspec.dtypes import Array, dtype_named, saturate

HEIGHT, WIDTH = 216, 324
CREDIT = "Photographs: the coffee by Rachel Michetti and the cat by Stefan van der Walt, both CC0, from scikit-image."


def resized(image: Array, height: int, width: int) -> Array:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA).reshape(height, width, -1)


def converted(image: Array, dtype: str, channels: int, is_bgr: bool) -> Array:
    """A uint8 scene as an input of that type. A scene of any other dtype is data, and is left alone."""
    if image.dtype != np.uint8:
        return image
    if image.shape[2] != channels:
        picture = Image.fromarray(image.squeeze()).convert({1: "L", 4: "RGBA"}.get(channels, "RGB"))
        image = np.atleast_3d(picture)
        image = image[..., np.arange(channels) % image.shape[2]]
    if is_bgr and channels in (3, 4):
        image = image[..., [2, 1, 0, 3][:channels]]
    wanted = dtype_named(dtype)
    return saturate(image * (wanted.full_scale / 255), wanted)


def photo() -> Array:
    return resized(data.coffee(), HEIGHT, WIDTH)


def cat() -> Array:
    return resized(data.chelsea(), HEIGHT, WIDTH)


def grey() -> Array:
    return converted(photo(), "uint8", 1, is_bgr=False)


def faded() -> Array:
    return grey() // 3 + 80


def speckled() -> Array:
    chance = np.random.default_rng(0).random((HEIGHT, WIDTH, 1))
    return np.select([chance < 0.04, chance > 0.96], [np.uint8(0), np.uint8(255)], photo())


def nv12() -> Array:
    planar = cv2.cvtColor(photo(), cv2.COLOR_RGB2YUV_I420)
    chroma = planar[HEIGHT:].reshape(2, -1).T.reshape(-1, WIDTH)
    return np.vstack([planar[:HEIGHT], chroma])[..., None]


def ycrcb() -> Array:
    return cv2.cvtColor(photo(), cv2.COLOR_RGB2YCrCb)


def luma() -> Array:
    return nv12()[:HEIGHT]


def chroma() -> Array:
    return nv12()[HEIGHT:].reshape(HEIGHT // 2, WIDTH // 2, 2)


def hsv() -> Array:
    return cv2.cvtColor(photo(), cv2.COLOR_RGB2HSV)


def lab() -> Array:
    return cv2.cvtColor(photo(), cv2.COLOR_RGB2Lab)


def mosaic() -> Array:
    """RGGB."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return photo()[y, x, y % 2 + x % 2][..., None]


def regions() -> Array:
    """Labels from 0 to 3."""
    return np.digitize(cv2.medianBlur(grey(), 15), [60, 110, 170]).astype(np.int32)[..., None]


def scores() -> Array:
    return cv2.medianBlur(np.dstack([grey(), converted(cat(), "uint8", 1, is_bgr=False), ~grey()]), 15)


def disc() -> Array:
    is_inside = colour_wheel().max(axis=2) > 250
    return 255 * np.dstack([is_inside] * 3).astype(np.uint8)


def fading() -> Array:
    return np.dstack([photo(), np.broadcast_to(np.linspace(0, 255, WIDTH), (HEIGHT, WIDTH)).astype(np.uint8)])


def premultiplied() -> Array:
    return cv2.cvtColor(fading(), cv2.COLOR_RGBA2mRGBA)


def logo() -> Array:
    return label()[HEIGHT - 46 :, :130]


def colour_wheel() -> Array:
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1.5 : 1.5 : WIDTH * 1j]
    radius = np.hypot(x, y)
    hsv = np.dstack([np.degrees(np.arctan2(y, x)) % 360, np.minimum(radius * 1.5, 1), np.clip(1.8 - radius, 0, 1)])
    return (255 * cv2.cvtColor(hsv.astype(np.float32), cv2.COLOR_HSV2RGB)).round().astype(np.uint8)


def label() -> Array:
    overlay = Image.new("RGBA", (WIDTH, HEIGHT))
    draw = ImageDraw.Draw(overlay)
    draw.ellipse((80, 4, 236, 160), outline=(255, 210, 0, 220), width=4)
    draw.rectangle((0, HEIGHT - 46, WIDTH, HEIGHT), fill=(10, 30, 80, 170))
    draw.text((12, HEIGHT - 38), "Espresso", fill="white", font_size=26)
    return np.asarray(overlay)


def ripples() -> Array:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return np.dstack([x + 8 * np.sin(y / 10), y + 8 * np.sin(x / 16)]).astype(np.float32)


def gamma_curve() -> Array:
    return np.round(255 * np.linspace(0, 1, 256) ** 0.45).astype(np.uint8)


_PICTURES = (photo, cat, grey, faded, speckled, colour_wheel, label, logo, fading, premultiplied)
_ENCODINGS = (nv12, luma, chroma, ycrcb, hsv, lab, mosaic)
_DATA = (regions, scores, disc, ripples, gamma_curve)
SCENES: dict[str, Callable[[], Array]] = {scene.__name__: scene for scene in (*_PICTURES, *_ENCODINGS, *_DATA)}
