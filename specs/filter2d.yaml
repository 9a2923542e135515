opspec: 1
name: Filter2d
summary: Sum a square window with your own weights.
description: >-
  This is a correlation, as in OpenCV: flip the weights on both axes for a convolution. The result keeps the input's
  dtype, so convert to a signed one first if negative sums matter. A pixel whose weight is 0 is left out, even if it
  is NaN or infinite, unless all weights are 0.
since: 0.1.0
family: Filters
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  src: {border: border}

options:
  ksize:
    doc: The side of the window.
    values: [3, 5, 7]
    default: 3
  border:
    doc: What lies outside the image. `constant` is 0.
    values: [reflect101, reflect, replicate, constant]
    default: reflect101

params:
  weights:
    doc: The window's weights, row by row from the top left. They are not normalised.
    type: float
    shape: [ksize, ksize]
    min: -16
    max: 16

semantics: |
  radius = ksize // 2
  value = 0.0
  if src.is_float and all(weights[i, j] == 0 for i in range(ksize) for j in range(ksize)):
      value = fma(0.0, src[y - radius, x - radius], value)  # OpenCV never leaves out every pixel
  for i in range(ksize):
      for j in range(ksize):
          more = fma(weights[i, j], src[y + i - radius, x + j - radius], value)
          value = value if src.is_float and weights[i, j] == 0 else more  # a weight of 0 skips NaN and infinity too
  out = value

oracle:
  call: |
    cv2.filter2D(src, -1, weights, borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    - abs: 1
      dtypes: [uint8]
      reason: OpenCV fuses each product with its sum, except in a row's last columns and on CPUs without FMA.
    - abs: 2
      dtypes: [uint16, int16]
      options: {ksize: 3}
      reason: OpenCV does not always fuse, and with weights near 16 its float32 sums reach the millions.
    - abs: 6
      dtypes: [uint16, int16]
      options: {ksize: 5}
      reason: OpenCV does not always fuse, over 25 terms of up to 10^6 each.
    - abs: 12
      dtypes: [uint16, int16]
      options: {ksize: 7}
      reason: OpenCV does not always fuse, over 49 terms of up to 10^6 each.
    - abs: 0.07
      dtypes: [float32]
      options: {ksize: 3}
      reason: OpenCV does not always fuse. The bound is for weights near 16 and magnitudes up to 1000.
    - abs: 0.4
      dtypes: [float32]
      options: {ksize: 5}
      reason: OpenCV does not always fuse, over 25 terms of up to 16,000 each.
    - abs: 1.25
      dtypes: [float32]
      options: {ksize: 7}
      reason: OpenCV does not always fuse, over 49 terms of up to 16,000 each.
  domain:
    finite: true
    reason: Where a float sum overflows or cancels depends on the order of its terms.

examples:
  - src: [[[10], [10], [50], [10], [10]]]
    weights: [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]
    out: [[[10], [0], [130], [0], [10]]]

bench:
  - {args: {weights: [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]}}
