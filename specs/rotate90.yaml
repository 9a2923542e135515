opspec: 1
name: Rotate90
summary: Turn an image counter-clockwise by quarter turns.
since: 0.2.0
family: Geometry

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

options:
  turns:
    doc: How many. -1 is one clockwise, the same as 3.
    values: [1, 2, 3, 0, -1]
    default: 1

output:
  height: src.width if turns % 2 else src.height
  width: src.height if turns % 2 else src.width

semantics: |
  row = [y, x, src.height - 1 - y, src.height - 1 - x][turns]
  column = [x, src.width - 1 - y, src.width - 1 - x, y][turns]
  out = src[row, column]

oracle:
  call: numpy.rot90(src, turns)
  url: https://numpy.org/doc/stable/reference/generated/numpy.rot90.html

examples:
  - {src: [[[1], [2], [3]], [[4], [5], [6]]], out: [[[3], [6]], [[2], [5]], [[1], [4]]]}
