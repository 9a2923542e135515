import cv2


def reference(src, *, boxes, ksize):
    blurred, result = cv2.blur(src, (ksize, ksize)).reshape(src.shape), src.copy()
    for left, top, right, bottom in boxes.tolist():
        inside = slice(max(top, 0), max(bottom + 1, 0)), slice(max(left, 0), max(right + 1, 0))
        result[inside] = blurred[inside]
    return result
