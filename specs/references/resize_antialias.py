import numpy as np
from PIL import Image

FILTERS = {"linear": "BILINEAR", "cubic": "BICUBIC", "lanczos": "LANCZOS"}


def resize(plane, size, interpolation):
    # Pillow's 32-bit mode holds both 16-bit dtypes, and leaves room for the overshoot.
    limits = np.iinfo(plane.dtype)
    resized = Image.fromarray(plane.astype(np.int32)).resize(size, Image.Resampling[FILTERS[interpolation]])
    return np.clip(resized, limits.min, limits.max).astype(plane.dtype)


def one_column(src, height, interpolation, compat):
    """Between the passes the column is doubled, which keeps torch from its fault."""
    import torch
    from torchvision.transforms import InterpolationMode
    from torchvision.transforms.v2.functional import resize

    mode, image = InterpolationMode[FILTERS[interpolation]], torch.from_numpy(src).permute(2, 0, 1).contiguous()
    image = image.float() if compat == "torchvision_v1" else image
    column = torch.cat([resize(plane[None], [len(src), 1], mode) for plane in image]).repeat(1, 1, 2)
    result = resize(column, [height, 2], mode)[..., :1].permute(1, 2, 0).numpy()
    return np.rint(result.clip(0, 255)).astype(np.uint8) if result.dtype != src.dtype else result


def reference(src, *, height, width, interpolation, compat):
    if compat != "pillow":
        return one_column(src, height, interpolation, compat)
    rows, columns = src.shape[:2]
    down_first = height < rows and rows - height > 2 * (columns - width)
    between = (columns, height) if down_first else (width, rows)
    planes = (resize(plane, between, interpolation) for plane in np.moveaxis(src, 2, 0))
    return np.dstack([resize(plane, (width, height), interpolation) for plane in planes])
