opspec: 1
name: ConvertTo
summary: Scale and offset each channel, and store the result in any dtype.
description: |
  Ranges are not rescaled for you: uint8 255 becomes 255.0 unless `scale` says otherwise. The arithmetic is float32,
  which rounds int32 values beyond 2^24. Integer results round to even and saturate, and NaN becomes 0.
since: 0.1.0
family: Tensors

support:
  dtypes: [uint8, int8, uint16, int16, int32, float16, bfloat16, float32]
  channels: [1, 3, 4]

options:
  dtype:
    doc: The result's dtype.
    values: [uint8, int8, uint16, int16, int32, float16, bfloat16, float32]
    default: float32

params:
  scale:
    doc: Each channel's gain.
    type: float
    shape: [channels]
    default: 1
  offset:
    doc: Added to each channel after the gain.
    type: float
    shape: [channels]
    default: 0

output: {dtype: dtype}

semantics: |
  out = src * scale + offset

oracle:
  call: numpy.add(numpy.multiply(src, scale, dtype=numpy.float32), offset, dtype=numpy.float32)
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.multiply.html

examples:
  - {src: [[[10, 100, 200]]], scale: [0.5, 1, 2], offset: -1, out: [[[4.0, 99.0, 399.0]]]}
  - input_dtype: float32
    src: [[[-3.0], [0.5], [1.5], [2.5], [300.0]]]
    dtype: uint8
    out: [[[0], [0], [2], [2], [255]]]

bench:
  - {channels: 3, dtypes: [uint8], args: {dtype: uint8, scale: [1.1, 1.0, 0.9]}}
  - args: {scale: 0.5, offset: 1}
