"""Every format but TIFF. Pillow says what a file is; imagecodecs decodes those that Pillow would cut to 8 bits."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from opspec.dtypes import Array
from opspec.integrations.pictures.picture import FileProblem, Picture, library

# Pillow also knows these, but leaves them to other programs, or to our TIFF reader.
_NOT_READ = ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "TIFF", "WMF")
_ONE_PICTURE_IN_SEVERAL_FRAMES = ("MPO", "PSD")
_DEEP_DECODERS = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}
_NUMBER_MODES = ("L", "I", "F")
_ORIENTATION_TAG = 274
_JPEG_QUALITY = 95
_JPEG_LONGEST_SIDE = 65_500


def suffixes() -> set[str]:
    pillow = library("PIL.Image")
    known = pillow.registered_extensions()
    return {suffix for suffix, name in known.items() if name in (*pillow.OPEN, "MPO") and name not in _NOT_READ}


def read(path: Path) -> Picture:
    content, pillow = path.read_bytes(), library("PIL.Image")
    try:
        opened = pillow.open(BytesIO(content))
    except pillow.UnidentifiedImageError:
        raise FileProblem("cannot read it: it is not a picture") from None
    if opened.format in _NOT_READ:
        advice = "rename it to end in .tif" if opened.format == "TIFF" else "save it as PNG or TIFF"
        raise FileProblem(f"it is a {opened.format} file; {advice}")
    frames = 1 if opened.format in _ONE_PICTURE_IN_SEVERAL_FRAMES else getattr(opened, "n_frames", 1)
    if frames > 1:
        raise FileProblem(f"it has {frames} frames; save each on its own")
    return _decode(opened, content).upright(opened.getexif().get(_ORIENTATION_TAG, 1))


def _decode(opened: Any, content: bytes) -> Picture:
    if opened.mode == "P":
        return Picture(np.asarray(opened), palette=_palette(opened))
    too_deep = FileProblem(f"it is a {opened.format} file of more than 8 bits; save it as PNG or TIFF")
    if opened.format in _DEEP_DECODERS and opened.mode != "CMYK":
        pixels = getattr(library("imagecodecs"), _DEEP_DECODERS[opened.format])(content)
        if opened.format == "AVIF" and pixels.dtype != np.uint8:
            raise too_deep  # neither library says whether white is 1023 or 4095
        return Picture(pixels, has_alpha=pixels.shape[2:] in ((2,), (4,)))
    if _would_be_cut(opened):
        raise too_deep
    if opened.mode.startswith("I;16") or (opened.format, opened.mode) == ("PPM", "I"):
        return Picture(np.asarray(opened).astype(np.uint16))
    mode = opened.mode if opened.mode in _NUMBER_MODES else "L" if opened.mode == "1" else "RGB"
    has_alpha = opened.has_transparency_data
    return Picture(np.asarray(opened.convert("RGBA" if has_alpha else mode)), has_alpha)


def _would_be_cut(opened: Any) -> bool:
    if (opened.format, opened.mode) == ("PPM", "RGB"):
        return bool(opened.tile[0].codec_name != "raw" and opened.tile[0].args[-1] > 255)
    return bool(opened.format == "SGI" and (opened.tile[0].codec_name == "SGI16" or opened.tile[0].args[-1] == 2))


def _palette(opened: Any) -> Array:
    """As long as the file's, or as the highest index needs."""
    count = max(len(opened.getpalette()) // 3, opened.getextrema()[1] + 1)
    swatch = opened.resize((count, 1))
    swatch.putdata(range(count))
    return np.asarray(swatch.convert("RGBA" if opened.has_transparency_data else "RGB")).reshape(count, -1)


def encode_png(picture: Picture) -> bytes:
    if picture.palette is None:
        return bytes(library("imagecodecs").png_encode(np.ascontiguousarray(picture.pixels)))
    if picture.pixels.dtype != np.uint8 or picture.palette.dtype != np.uint8:
        raise FileProblem("a .png file cannot hold a palette of 16 bits; write .tif")
    indexed = library("PIL.Image").fromarray(np.atleast_3d(picture.pixels)[..., 0])
    # Pillow packs the indices into as few bits as the palette needs.
    colours = np.pad(picture.palette, ((0, max(int(picture.pixels.max()) + 1 - len(picture.palette), 0)), (0, 0)))
    indexed.putpalette(colours.tobytes(), "RGBA" if colours.shape[1] == 4 else "RGB")
    return _saved(indexed, "PNG")


def encode_jpeg(picture: Picture) -> bytes:
    if picture.palette is not None:
        raise FileProblem("a JPEG file cannot hold a palette's indices; write .png")
    if not picture.is_opaque:
        raise FileProblem("a JPEG file cannot hold transparency; write .png")
    pixels = np.atleast_3d(picture.without_alpha().pixels)
    if max(pixels.shape) > _JPEG_LONGEST_SIDE or pixels.shape[2] not in (1, 3):
        raise FileProblem(f"a JPEG file cannot hold an image of shape {pixels.shape}")
    photograph = library("PIL.Image").fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return _saved(photograph, "JPEG", quality=_JPEG_QUALITY)


def _saved(image: Any, format_name: str, **settings: object) -> bytes:
    content = BytesIO()
    image.save(content, format_name, **settings)
    return content.getvalue()
