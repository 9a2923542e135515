import numpy as np
from PIL import Image

FILTERS = {"linear": Image.Resampling.BILINEAR, "cubic": Image.Resampling.BICUBIC}


def resize(plane, size, resample):
    if plane.dtype in (np.uint16, np.int16):
        # Pillow's 32-bit mode holds both, and leaves room for the cubic filter's overshoot.
        limits = np.iinfo(plane.dtype)
        return resize(plane.astype(np.int32), size, resample).clip(limits.min, limits.max).astype(plane.dtype)
    return np.asarray(Image.fromarray(plane).resize(size, resample))


def reference(src, *, height, width, interpolation):
    planes = np.moveaxis(src, 2, 0)
    # One call per axis, since Pillow would otherwise choose their order by the sizes.
    for size in (width, src.shape[0]), (width, height):
        planes = [resize(plane, size, FILTERS[interpolation]) for plane in planes]
    return np.dstack(planes)
