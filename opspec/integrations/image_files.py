"""Reading and writing images, by suffix: `.npy` as it is, TIFF, and the other picture formats."""

from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np

from opspec.dtypes import Array
from opspec.files import write_atomically
from opspec.integrations.pictures import common_formats, tiff
from opspec.integrations.pictures.picture import FileProblem, Picture

__all__ = ["SUFFIXES", "FileProblem", "encode", "is_array_file", "read_image", "read_picture", "write_image"]

_TIFF_SUFFIXES = (".tif", ".tiff")
_OTHER_TIFF_SUFFIXES = (".btf", ".tf8")
_IN_TIFF = ("uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32")
_WRITERS = {
    ".png": (common_formats.encode_png, ("uint8", "uint16"), 4),
    **dict.fromkeys((".jpg", ".jpeg"), (common_formats.encode_jpeg, ("uint8",), 4)),
    **dict.fromkeys(_TIFF_SUFFIXES, (tiff.encode, _IN_TIFF, 65_535)),
}
SUFFIXES = (*_WRITERS, ".npy")
"""Of the files that can be written."""


def readable_suffixes() -> set[str]:
    known = {*SUFFIXES, *_OTHER_TIFF_SUFFIXES}
    with suppress(FileProblem):  # `.npy` files need no library
        known |= common_formats.suffixes()
    return known


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def read_picture(path: Path) -> Picture:
    try:
        if is_array_file(path):
            array = np.load(path, allow_pickle=False)
            return Picture(np.asarray(array, array.dtype.newbyteorder("=")))
        is_tiff = path.suffix.lower() in (*_TIFF_SUFFIXES, *_OTHER_TIFF_SUFFIXES)
        return tiff.read(path) if is_tiff else common_formats.read(path)
    except FileProblem:
        raise
    except Exception as error:  # decoders raise all manner of things on a damaged file
        raise FileProblem(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None


def read_image(path: Path) -> Array:
    """The pixels as they are meant to be seen: upright, with a palette looked up, and transparency as RGBA."""
    picture = read_picture(path).looked_up()
    return (picture.in_colour() if picture.has_alpha else picture).pixels


def encode(picture: Picture, path: Path) -> bytes:
    """The content of the file `path`."""
    pixels, suffix = picture.pixels, path.suffix.lower()
    if is_array_file(path):
        if pixels.dtype.name == "bfloat16":
            raise FileProblem("no file format here holds bfloat16; choose another dtype")
        content = BytesIO()
        np.save(content, pixels)
        return content.getvalue()
    writer, dtypes, most_bands = _WRITERS[suffix]
    # A PNG would show the second of two bands as transparency.
    is_pair = most_bands == 4 and picture.bands == 2 and not picture.has_alpha
    if pixels.ndim > 3 or pixels.dtype.name not in dtypes or picture.bands > most_bands or is_pair:
        raise FileProblem(
            f"a {suffix} file cannot hold {pixels.dtype} {pixels.shape}; write .npy (for a folder, --type npy)"
        )
    return writer(picture)


def write_image(path: Path, pixels: Array) -> None:
    """The last of four channels is alpha."""
    write_atomically(path, encode(Picture(pixels, has_alpha=pixels.shape[2:] == (4,)), path))
