import numpy as np
from PIL import Image, ImageOps


def reference(src):
    return np.dstack([ImageOps.autocontrast(Image.fromarray(plane)) for plane in np.moveaxis(src, 2, 0)])
