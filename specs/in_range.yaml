opspec: 1
name: InRange
summary: Mark the pixels whose every channel lies between two bounds.
description: |
  The result is 255 there, and 0 elsewhere.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

params:
  low: {type: sample, shape: [channels], doc: Each channel's least value.}
  high: {type: sample, shape: [channels], doc: Its greatest.}

output: {dtype: uint8, channels: 1}

semantics: |
  out = 255 if all(low <= src <= high) else 0

oracle:
  call: cv2.inRange(src, tuple(low), tuple(high))
  url: https://docs.opencv.org/4.x/d2/de8/group__core__array.html

examples:
  - {src: [[[10, 50, 90], [10, 51, 90]]], low: 10, high: [10, 50, 200], out: [[[255], [0]]]}

bench:
  - args: {low: 20, high: 200}
