opspec: 1
name: Transpose
summary: Swap rows and columns.
description: |
  To move the channel axis instead, pass `out_layout` to any operator.
since: 0.2.0
family: Geometry

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

output: {height: src.width, width: src.height}

semantics: |
  out = src[x, y]

oracle:
  call: numpy.swapaxes(src, 0, 1)
  url: https://numpy.org/doc/stable/reference/generated/numpy.swapaxes.html

examples:
  - {src: [[[1], [2], [3]], [[4], [5], [6]]], out: [[[1], [4]], [[2], [5]], [[3], [6]]]}
