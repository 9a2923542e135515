opspec: 1
name: Erase
summary: Fill a rectangle with one colour.
description: |
  The rectangle is clipped at the edges, and may be empty.
since: 0.2.0
family: Drawing
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

params:
  top: {type: int, min: -16777216, max: 16777216, doc: The rectangle's first row.}
  left: {type: int, min: -16777216, max: 16777216, doc: Its first column.}
  height: {type: int, min: 0, max: 16777216, doc: Its rows.}
  width: {type: int, min: 0, max: 16777216, doc: Its columns.}
  fill: {type: sample, shape: [channels], default: 0, doc: Its colour.}

semantics: |
  out = fill if top <= y < top + height and left <= x < left + width else src

oracle:
  call: cv2.rectangle(src, (left, top, width, height), list(fill), cv2.FILLED)
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/d6/d6e/group__imgproc__draw.html

examples:
  - {src: [[[1], [2], [3]], [[4], [5], [6]]], top: 1, left: 1, height: 5, width: 1, fill: 9, out: [[[1], [2], [3]], [[4], [9], [6]]]}

bench:
  - args: {top: 100, left: 200, height: 300, width: 500}
