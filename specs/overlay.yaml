opspec: 1
name: Overlay
summary: Lay an RGBA image, such as a logo, over part of a frame.
description: |
  The overlay has straight alpha and any size, and is clipped at the frame's edges. A frame with alpha is blended as
  by AlphaComposite.
since: 0.2.0
family: Drawing

support:
  dtypes: [uint8]
  channels: [3, 4]

inputs:
  base: {doc: The frame. Each one produces an output.}
  overlay: {channels: 4, size: any, border: constant, latch: true, doc: The latest one is kept until the next arrives.}

params:
  top: {type: int, min: -16777216, max: 16777216, default: 0, doc: The frame's row at which the overlay starts.}
  left: {type: int, min: -16777216, max: 16777216, default: 0, doc: Its column.}

use: [AlphaComposite]

semantics: |
  above = overlay[y - top, x - left]
  out = over(base, above) if channels == 4 else (above[:3] * above[3] + base * (255 - above[3]) + 127) // 255

oracle:
  call: |
    PIL.Image.Image.alpha_composite(base, overlay, (left, top)) if channels == 4
    else PIL.Image.Image.paste(base, overlay, (left, top), overlay)
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.paste

examples:
  - base: [[[10, 20, 30], [10, 20, 30]]]
    overlay: [[[250, 20, 0, 255], [0, 0, 0, 255]]]
    left: 1
    out: [[[10, 20, 30], [250, 20, 0]]]

bench:
  - args: {top: 40, left: 60}
