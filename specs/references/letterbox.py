import cv2


def reference(src, *, height, width, fill):
    scale = min(height / src.shape[0], width / src.shape[1])
    rows, columns = (max(round(side * scale), 1) for side in src.shape[:2])
    top, left = (height - rows) // 2, (width - columns) // 2
    margins = top, height - rows - top, left, width - columns - left
    return cv2.copyMakeBorder(cv2.resize(src, (columns, rows)), *margins, cv2.BORDER_CONSTANT, value=fill.tolist())
