opspec: 1
name: Subtract
summary: Subtract a constant from each channel.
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
    doc: "What to subtract: one number, or one per channel."
    type: float
    shape: [channels]

semantics: |
  out = src - value

oracle:
  call: numpy.subtract(src, value, dtype=numpy.float32)
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.subtract.html

examples:
  - {src: [[[10, 100, 250]]], value: [20, 1.5, -10], out: [[[0, 98, 255]]]}

bench:
  - args: {value: 10}
