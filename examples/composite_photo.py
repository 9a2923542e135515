"""Blend a ring and a caption over a photograph, and save the result: `composite_photo.py OUT.png`.

The photograph is NASA's public-domain portrait of Eileen Collins, as scikit-image ships it.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from skimage.data import astronaut

from opspec import ops


def as_bgra(picture):
    return ops.swap_red_blue(np.asarray(picture.convert("RGBA")))


def draw_overlay(width, height):
    overlay = Image.new("RGBA", (width, height))
    draw = ImageDraw.Draw(overlay)
    draw.ellipse((130, 20, 320, 210), outline=(255, 210, 0, 220), width=6)
    draw.rectangle((0, height - 90, width, height), fill=(10, 30, 80, 170))
    draw.text((20, height - 72), "Blended by opspec", fill=(255, 255, 255, 255), font_size=44)
    return overlay


def main(path):
    photo = Image.fromarray(astronaut())
    with ops.Compositor(*photo.size, cuda_device=None) as node:
        node.push(overlay=as_bgra(draw_overlay(*photo.size)))
        frame = node.push(base=as_bgra(photo))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(ops.swap_red_blue(frame)).save(path)
    print(f"Saved {path}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
