import numpy as np
from PIL import Image, ImageOps


def reference(src):
    planes = map(Image.fromarray, src.transpose(2, 0, 1))
    return np.dstack([ImageOps.invert(plane) for plane in planes])
