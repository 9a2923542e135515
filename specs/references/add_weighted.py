import cv2
import numpy as np

BLOCK = 64


def reference(a, b, *, alpha, beta, gamma):
    # OpenCV adds gamma last in any run of values too short for its SIMD loop. Padding to whole blocks leaves none.
    long_a, long_b = (np.pad(image.ravel(), (0, -image.size % BLOCK)).reshape(-1, BLOCK) for image in (a, b))
    out = cv2.addWeighted(long_a, float(alpha), long_b, float(beta), float(gamma))
    if a.dtype.kind != "f":
        # Before 5.1, OpenCV wraps a sum that passes 32 bits, so those are taken from its float32 result.
        wide = cv2.addWeighted(np.float32(long_a), float(alpha), np.float32(long_b), float(beta), float(gamma))
        limits = np.iinfo(a.dtype)
        out = np.where(abs(wide) < 2**30, out, wide.clip(limits.min, limits.max).astype(a.dtype))
    return out.ravel()[: a.size].reshape(a.shape)
