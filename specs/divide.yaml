opspec: 1
name: Divide
summary: Divide each channel by a constant.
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
    doc: "The divisor: one number, or one per channel. It may not be 0."
    type: float
    shape: [channels]

requires:
  - all(value != 0)

semantics: |
  out = src / value

oracle:
  call: numpy.divide(src, value, dtype=numpy.float32)
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.divide.html

examples:
  - {src: [[[7, 100, 200]]], value: [2, 3, 0.5], out: [[[4, 33, 255]]]}

bench:
  - args: {value: 1.2}
