import cv2
import numpy as np

BLOCK = 64


def reference(a, b, *, alpha, beta, gamma):
    # OpenCV adds gamma last in any run of values too short for its SIMD loop. Padding to whole blocks leaves none.
    long_a, long_b = (np.pad(image.ravel(), (0, -image.size % BLOCK)).reshape(-1, BLOCK) for image in (a, b))
    out = cv2.addWeighted(long_a, float(alpha), long_b, float(beta), float(gamma))
    return out.ravel()[: a.size].reshape(a.shape)
