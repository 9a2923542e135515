opspec: 1
name: Laplacian
summary: Add the second Sobel derivatives along x and y.
description: >-
  The result is signed and not normalised. uint8 gives int16, which can saturate at `ksize` 7; the other dtypes give
  float32. OpenCV's own default, `ksize=1`, is a different filter: for that, give Filter2d the weights
  `[[0, 1, 0], [1, -4, 1], [0, 1, 0]]`.
since: 0.1.0
family: Filters
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

use: [Sobel]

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

output:
  dtype: "'int16' if src.dtype == 'uint8' else 'float32'"

semantics: |
  out = derivative(src, y, x, ksize, 2, 0) + derivative(src, y, x, ksize, 0, 2)

oracle:
  call: |
    cv2.Laplacian(
      {uint8: src, float32: src, uint16: numpy.asarray(src, "float64"), int16: numpy.asarray(src, "float64")}[src.dtype],
      {uint8: cv2.CV_16S, float32: cv2.CV_32F, uint16: cv2.CV_64F, int16: cv2.CV_64F}[src.dtype], ksize=ksize, borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  store: true  # sums of 16-bit pixels can outgrow float32, so they are taken in double and rounded once
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    - abs: 5e-3
      dtypes: [float32]
      options: {ksize: 3}
      reason: OpenCV adds the terms in another order. The bound is for magnitudes up to 1000.
    - abs: 0.03
      dtypes: [float32]
      options: {ksize: 5}
      reason: The order of the terms differs, and 5x5 sums reach about 10^5.
    - abs: 0.5
      dtypes: [float32]
      options: {ksize: 7}
      reason: The order of the terms differs, and 7x7 sums reach about 10^6.
  domain:
    finite: true
    reason: Where a float sum overflows or cancels depends on the order of its terms.

examples:
  - {src: [[[0], [0], [10], [0], [0]]], out: [[[0], [40], [-80], [40], [0]]]}
