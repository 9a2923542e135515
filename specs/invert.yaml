opspec: 1
name: Invert
summary: Make the negative of an image.
description: |
  A fourth channel is treated like the others, even if it holds alpha.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

semantics: |
  out = 255 - src

oracle:
  call: PIL.ImageOps.invert(src)
  url: https://pillow.readthedocs.io/en/stable/reference/ImageOps.html#PIL.ImageOps.invert

examples:
  - {src: [[[0], [100], [255]]], out: [[[255], [155], [0]]]}
