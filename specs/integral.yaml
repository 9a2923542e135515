opspec: 1
name: Integral
summary: Sum all the pixels above and to the left of each corner, so that any box's sum takes four reads.
description: |
  The result has one more row and column than the image, and starts with zeros.
since: 0.2.0
family: Filters

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

options:
  dtype:
    doc: The result's dtype. `int32` holds the sums of up to 8.4 megapixels, which includes a 4K frame.
    values: [int32, int64]
    default: int32

requires:
  - dtype == "int64" or src.height * src.width <= 2**31 // 255

output: {dtype: dtype, height: src.height + 1, width: src.width + 1}

semantics: |
  @integral(src.height, src.width)
  def sums(row, column):
      return src[row, column]

  out = sums[y - 1, x - 1] if y > 0 and x > 0 else 0

oracle:
  call: |
    cv2.integral(src, sdepth={int32: cv2.CV_32S, int64: cv2.CV_64F}[dtype])
  store: true
  url: https://docs.opencv.org/4.x/d7/d1b/group__imgproc__misc.html

examples:
  - {src: [[[1], [2]], [[3], [4]]], out: [[[0], [0], [0]], [[0], [1], [3]], [[0], [4], [10]]]}
