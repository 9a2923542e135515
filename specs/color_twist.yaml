opspec: 1
name: ColorTwist
summary: Mix the colour channels with an affine matrix.
description: |
  One matrix can hold white balance, saturation, a hue rotation or a camera's colour correction. A fourth channel is
  copied. The arithmetic is float32, summed from left to right. Integer results round to even and saturate.
since: 0.1.0
family: Colour
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [3, 4]

params:
  matrix:
    doc: One row per output channel, holding the weights of the three input channels and then an offset.
    type: float
    shape: [3, 4]

semantics: |
  mixed = [sum(row[:3] * src[:3]) + row[3] for row in matrix]
  out = [*mixed, *src[3:]]

oracle:
  cites: numpy.multiply
  url: https://numpy.org/doc/stable/reference/generated/numpy.multiply.html

examples:
  - src: [[[100, 50, 200]]]
    matrix: [[0.5, 0.5, 0, 0], [0, -1, 0, 255], [0, 0, 2, 10]]
    out: [[[75, 205, 255]]]

bench:
  - args:
      matrix: [[0.393, 0.769, 0.189, 0], [0.349, 0.686, 0.168, 0], [0.272, 0.534, 0.131, 0]]
