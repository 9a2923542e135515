opspec: 1
name: Solarize
summary: Invert the values at or above a threshold.
description: |
  A fourth channel is treated like the others, even if it holds alpha.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

params:
  threshold:
    doc: The lowest value to invert. 0 inverts every value, and 256 none.
    type: int
    min: 0
    max: 256
    default: 128

semantics: |
  out = src if src < threshold else 255 - src

oracle:
  call: PIL.ImageOps.solarize(src, threshold)
  url: https://pillow.readthedocs.io/en/stable/reference/ImageOps.html#PIL.ImageOps.solarize

examples:
  - {src: [[[0], [199], [200], [255]]], threshold: 200, out: [[[0], [199], [55], [0]]]}
