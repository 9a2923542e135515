opspec: 1
name: Multiply
summary: Multiply each channel by a constant.
description: |
  The arithmetic is float32. Integer results round to even and saturate.
since: 0.1.0
family: Tensors
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

params:
  value:
    doc: "The factor: one number, or one per channel."
    type: float
    shape: [channels]

semantics: |
  out = src * value

oracle:
  call: numpy.multiply(src, value, dtype=numpy.float32)
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.multiply.html

examples:
  - {src: [[[5, 100, 200]]], value: [0.5, 1.25, 2], out: [[[2, 125, 255]]]}

bench:
  - args: {value: 1.2}
