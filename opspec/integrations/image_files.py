"""Reading and writing images: `.npy` as it is, and PNG, JPEG and TIFF as grey, RGB or RGBA."""

from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from opspec.dtypes import Array
from opspec.files import replacing, write_atomically

_STORABLE = {
    ".png": ("uint8", "uint16"),
    ".jpg": ("uint8",),
    ".jpeg": ("uint8",),
    ".tif": ("uint8", "int8", "uint16", "int16", "int32", "float32"),
    ".tiff": ("uint8", "int8", "uint16", "int16", "int32", "float32"),
}
SUFFIXES = (*_STORABLE, ".npy")
_PLAIN_MODES = ("L", "RGB", "RGBA", "I", "F")
_ORIENTATION_TAG, _BITS_TAG, _SAMPLE_FORMAT_TAG = 274, 258, 339
_TIFF_MARKS = (b"II*\0", b"MM\0*")
_PNG_DEPTH_BYTE = 24
_JPEG_QUALITY = 95


class FileProblem(Exception):
    """One file cannot be read or written, for the reason given."""


def read_image(path: Path) -> Array:
    """The pixels as they are meant to be seen: upright, and with a palette looked up."""
    try:
        if path.suffix.lower() == ".npy":
            array = np.load(path, allow_pickle=False)
            return np.asarray(array, array.dtype.newbyteorder("="))
        return _read_picture(path.read_bytes())
    except FileProblem:
        raise
    except Exception as error:  # decoders raise all manner of things on a damaged file
        raise FileProblem(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def write_image(path: Path, pixels: Array) -> None:
    suffix = path.suffix.lower()
    if suffix == ".npy":
        if pixels.dtype.name == "bfloat16":
            raise FileProblem("no file format here holds bfloat16; choose another dtype")
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.save(file, pixels)
        return
    write_atomically(path, _encode_picture(pixels, suffix))


def swap_red_and_blue(pixels: Array) -> Array:
    is_colour = pixels.ndim == 3 and pixels.shape[2] in (3, 4)
    return np.ascontiguousarray(pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]) if is_colour else pixels


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise FileProblem("picture files need opspec's `oracles` extra (Pillow and OpenCV)") from None


def _encode_picture(pixels: Array, suffix: str) -> bytes:
    is_jpeg = suffix in (".jpg", ".jpeg")
    channels = np.atleast_3d(pixels).shape[2]
    counts = (1, 3) if is_jpeg else (1, 3, 4)
    if pixels.ndim > 3 or pixels.dtype.name not in _STORABLE[suffix] or channels not in counts:
        raise FileProblem(f"a {suffix} file cannot hold {pixels.dtype} {pixels.shape}; write .npy with --type npy")
    cv2 = _library("cv2")
    settings = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY] if is_jpeg else []
    if pixels.dtype.kind == "f":  # uncompressed, or OpenCV would store three channels in a lossy form
        settings += [cv2.IMWRITE_TIFF_COMPRESSION, 1]
    try:
        succeeded, encoded = cv2.imencode(suffix, swap_red_and_blue(pixels), settings)
    except cv2.error:
        succeeded = False
    if not succeeded:
        raise FileProblem(f"a {suffix} file cannot hold an image of shape {pixels.shape}")
    return bytes(encoded.tobytes())


def _read_picture(content: bytes) -> Array:
    """From bytes, because Pillow scrambles a rotated TIFF that it maps from a file."""
    pillow = _library("PIL.Image")
    try:
        picture = pillow.open(BytesIO(content))
    except pillow.UnidentifiedImageError:
        if not content.startswith(_TIFF_MARKS):
            raise FileProblem("cannot read it: it is not a picture") from None
        return _read_with_opencv(content, orientation=1)  # Pillow has no mode for colour in floats or signed integers
    if picture.format in ("TIFF", "PNG", "GIF") and picture.n_frames > 1:
        raise FileProblem(f"it has {picture.n_frames} frames; save each on its own")
    if not _is_deep_colour(content, picture):
        return _read_with_pillow(picture)
    # OpenCV turns a TIFF upright by itself, and nothing else.
    return _read_with_opencv(content, 1 if picture.format == "TIFF" else picture.getexif().get(_ORIENTATION_TAG, 1))


def _read_with_pillow(picture: Any) -> Array:
    is_signed = picture.format == "TIFF" and picture.tag_v2.get(_SAMPLE_FORMAT_TAG) == (2,)
    signed_dtype = f"int{picture.tag_v2[_BITS_TAG][0]}" if is_signed else None
    picture = _library("PIL.ImageOps").exif_transpose(picture)
    if signed_dtype or picture.mode.startswith("I;16"):
        return np.asarray(picture).astype(signed_dtype or "uint16")
    if picture.mode not in _PLAIN_MODES or "transparency" in picture.info:
        opaque_mode = "L" if picture.mode == "1" else "RGB"
        picture = picture.convert("RGBA" if picture.has_transparency_data else opaque_mode)
    return np.asarray(picture)


def _is_deep_colour(content: bytes, picture: Any) -> bool:
    """Pillow reads 16-bit colour as 8-bit, without a word."""
    if picture.mode not in ("RGB", "RGBA", "LA"):
        return False
    if picture.format == "PNG":
        return content[_PNG_DEPTH_BYTE] == 16
    return bool(picture.format == "TIFF" and picture.tag_v2[_BITS_TAG][0] > 8)


def _read_with_opencv(content: bytes, orientation: int) -> Array:
    cv2 = _library("cv2")
    _, frames = cv2.imdecodemulti(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if not frames:
        raise FileProblem("cannot read it: it is damaged")
    if len(frames) > 1:
        raise FileProblem(f"it has {len(frames)} frames; save each on its own")
    return swap_red_and_blue(_upright(frames[0], orientation))


def _upright(pixels: Array, exif_orientation: int) -> Array:
    if exif_orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if exif_orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if exif_orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels
