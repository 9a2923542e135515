import numpy as np
from PIL import Image, ImageOps


def reference(src, *, bits):
    planes = map(Image.fromarray, src.transpose(2, 0, 1))
    return np.dstack([ImageOps.posterize(plane, bits) for plane in planes])
