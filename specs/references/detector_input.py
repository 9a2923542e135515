import cv2
import numpy as np


def reference(src, *, height, width):
    rgb = cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12)
    scale = min(height / rgb.shape[0], width / rgb.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in rgb.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    boxed = np.full((height, width, 3), 114, np.float32)
    boxed[top : top + rows, left : left + columns] = cv2.resize(rgb, (columns, rows))
    return (boxed / 255).astype(np.float16)
