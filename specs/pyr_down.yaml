opspec: 1
name: PyrDown
summary: Blur with a 5x5 Gaussian and halve the size, for the next level of a pyramid.
description: |
  An odd side is rounded up.
since: 0.2.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16]
  channels: [1, 3, 4]

inputs:
  src: {border: reflect101}

output: {height: (src.height + 1) // 2, width: (src.width + 1) // 2}

semantics: |
  taps = enumerate([1, 4, 6, 4, 1], -2)

  def row_sum(row):
      return sum(weight * src[row, 2 * x + dx] for dx, weight in taps)

  out = (sum(weight * row_sum(2 * y + dy) for dy, weight in taps) + 128) >> 8

oracle:
  call: cv2.pyrDown(src)
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html

examples:
  - {src: [[[0], [0], [160], [0], [0]]], out: [[[20], [60], [20]]]}
