opspec: 1
name: Add
summary: Add a constant to each channel.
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
    doc: "What to add: one number, or one per channel."
    type: float
    shape: [channels]

semantics: |
  out = src + value

oracle:
  call: numpy.add(src, value, dtype=numpy.float32)
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.add.html

examples:
  - {src: [[[10, 100, 250]]], value: [-20, 1.5, 10], out: [[[0, 102, 255]]]}

bench:
  - args: {value: 10}
