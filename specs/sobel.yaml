opspec: 1
name: Sobel
summary: Take a smoothed first or second derivative along x, y or both.
description: >-
  The result is signed and not normalised. uint8 gives int16, which can saturate at `ksize` 7; the other dtypes give
  float32.
since: 0.1.0
family: Filters
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  src: {border: border}

options:
  dx:
    doc: The order of the derivative from left to right.
    values: [0, 1, 2]
    default: 1
  dy:
    doc: The order of the derivative from top to bottom.
    values: [0, 1, 2]
    default: 0
  ksize:
    doc: The side of the window.
    values: [3, 5, 7]
    default: 3
  border:
    doc: What lies outside the image. `constant` is 0.
    values: [reflect101, reflect, replicate, constant]
    default: reflect101

requires:
  - dx + dy > 0

output:
  dtype: "'int16' if src.dtype == 'uint8' else 'float32'"

semantics: |
  def sobel_taps(size, order):
      # Difference neighbours `order` times, then add neighbours until the window is full.
      weights = [1]
      for step in range(size - 1):
          sign = -1 if step < order else 1
          weights = [0, *weights] + sign * [*weights, 0]
      return [(offset, weight) for offset, weight in enumerate(weights, -(size // 2)) if weight != 0]

  def derivative(image, row, column, size, x_order, y_order):
      def across(at):
          return sum(weight * image[at, column + offset] for offset, weight in sobel_taps(size, x_order))

      return sum(weight * across(row + offset) for offset, weight in sobel_taps(size, y_order))

  out = derivative(src, y, x, ksize, dx, dy)
  if src.is_float and ksize == 7 and dx == 1:
      # Along a row of 7, OpenCV multiplies by the middle weight of 0 too, which makes NaN of infinity.
      out += sum(0.0 * src[y + offset, x] for offset, _ in sobel_taps(ksize, dy))

oracle:
  call: |
    cv2.Sobel(
      src, {uint8: cv2.CV_16S, float32: cv2.CV_32F, uint16: cv2.CV_64F, int16: cv2.CV_64F}[src.dtype],
      dx, dy, ksize=ksize, borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  store: true  # sums of 16-bit pixels can outgrow float32, so they are taken in double and rounded once
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    - abs: 4e-3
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
  - {src: [[[0], [0], [10], [10], [0]]], out: [[[0], [40], [40], [-40], [0]]]}
  - {src: [[[0]], [[10]], [[30]]], dx: 0, dy: 1, out: [[[0]], [[120]], [[0]]]}
