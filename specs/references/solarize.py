import numpy as np
from PIL import Image, ImageOps


def reference(src, *, threshold):
    planes = map(Image.fromarray, src.transpose(2, 0, 1))
    return np.dstack([ImageOps.solarize(plane, threshold) for plane in planes])
