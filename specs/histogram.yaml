opspec: 1
name: Histogram
summary: Count the pixels at each of 256 levels, per channel.
description: >-
  The result is not an image. It is a table of int32 counts, 1 high and 256 wide with the input's channels, whose column
  `i` is the count of level `i`. For uint16, a level is the high byte. Counts saturate at 2^31 - 1.
since: 0.1.0
family: Tensors

support:
  dtypes: [uint8, uint16]
  channels: [1, 3, 4]

output: {dtype: int32, height: 1, width: 256}

semantics: |
  level = src if src.dtype == "uint8" else src >> 8
  counts = histogram(level, 256)
  out = counts[x]

oracle:
  call: cv2.calcHist([src], [0], None, [256], [0, src.max + 1])
  per_channel: true
  store: true
  url: https://docs.opencv.org/4.x/d6/dc7/group__imgproc__hist.html
  domain:
    max_size: 4096
    reason: OpenCV returns its counts as float32, which is exact only up to 4096 x 4096.

examples:
  - src: [[[0], [2], [2], [255]]]
    out: [[
      [1], [0], [2], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0],
      [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [0], [1]]]
