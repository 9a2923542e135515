opspec: 1
name: Flip
summary: Mirror an image left to right, top to bottom, or both.
description: To flip only top to bottom, pass `horizontal=False` too. Both flips together turn the image by 180 degrees.
since: 0.1.0
family: Geometry

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

params:
  horizontal: {type: bool, default: true, doc: Swap left and right.}
  vertical: {type: bool, default: false, doc: Swap top and bottom.}

semantics: |
  row = src.height - 1 - y if vertical else y
  column = src.width - 1 - x if horizontal else x
  out = src[row, column]

oracle:
  call: numpy.flip(src, [0] * vertical + [1] * horizontal)
  url: https://numpy.org/doc/stable/reference/generated/numpy.flip.html

examples:
  - src: [[[1], [2], [3]], [[4], [5], [6]]]
    out: [[[3], [2], [1]], [[6], [5], [4]]]
  - src: [[[1], [2], [3]], [[4], [5], [6]]]
    horizontal: false
    vertical: true
    out: [[[4], [5], [6]], [[1], [2], [3]]]

bench:
  - args: {horizontal: true, vertical: false}
