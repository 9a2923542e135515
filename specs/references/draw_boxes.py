from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw


def reference(src, *, boxes, colors, thickness):
    height, width = src.shape[:2]
    drawn = src.copy()
    for (left, top, right, bottom), color in zip(boxes.tolist(), cycle(colors)):
        if right < left or bottom < top:
            continue
        mask = Image.new("1", (width, height))
        pen = ImageDraw.Draw(mask)
        for inset, ink in ((0, 1), (thickness, 0)):
            box = np.array([left + inset, top + inset, right - inset, bottom - inset])
            if (box[:2] <= box[2:]).all():
                pen.rectangle(box.clip(-1, max(height, width)).tolist(), fill=ink)
        drawn[np.asarray(mask)] = color
    return drawn
