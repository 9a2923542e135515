opspec: 1
name: GaussianBlur
summary: Blur with a Gaussian in a square window.
description: >-
  `sigma` does not set the window's size. To keep the Gaussian's tails, pick a `ksize` of about `6 * sigma + 1`.
since: 0.1.0
family: Filters
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  src: {border: border}

options:
  ksize:
    doc: The side of the window.
    values: [
      3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55,
      57, 59, 61, 63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
    default: 5
  border:
    doc: What lies outside the image. `constant` is 0.
    values: [reflect101, reflect, replicate, constant]
    default: reflect101

params:
  sigma:
    doc: The standard deviation in pixels, on both axes. 0 gives OpenCV's default weights for the `ksize`.
    type: double
    min: 0
    default: 0

semantics: |
  radius = ksize // 2
  taps = range(-radius, radius + 1)

  def mirrored(side, centre):
      return [*side, centre, *side[::-1]]

  def gaussian(deviation):
      falloff = -0.5 / (deviation * deviation)
      side = [exp(d * d * falloff) for d in taps[:radius]]
      return mirrored(side, 1) * (1 / (2 * sum(side) + 1))

  def fixed_point(weights, one):
      # Each tap hands its rounding error inwards, so that the weights add up to exactly `one`.
      side = []
      error = 0
      for d, weight in zip(taps[:radius], weights):
          wanted = weight * one + error
          error = wanted - round(wanted)
          # The clamps change nothing. They show the compiler how small the sums stay.
          side = [*side, clamp(round(wanted), 0, one // (1 - 2 * d) + 1)]
      return mirrored(side, clamp(one - 2 * sum(side), 0, one))

  def blur(weights, one):
      def row_sum(row):
          value = sum(weight * src[row, x + dx] for dx, weight in zip(taps, weights))
          return min(value, src.max * one) if src.dtype == "uint8" and ksize > 7 else value  # it is never more

      return sum(weight * row_sum(y + dy) for dy, weight in zip(taps, weights))

  weights = gaussian(sigma if sigma > 0 else fma(f64(ksize), 0.15, 0.35))
  if ksize <= 9 and sigma == 0:
      # OpenCV's defaults for small windows are not samples of a Gaussian.
      side = [[64], [16, 64], [8, 28, 56], [4, 13, 30, 51]][radius - 1]
      weights = f64(mirrored(side, 256 - 2 * sum(side))) / 256

  if src.dtype in ("uint8", "uint16"):
      bits = 8 if src.dtype == "uint8" else 16
      out = (blur(fixed_point(weights, 1 << bits), 1 << bits) + (1 << (2 * bits - 1))) >> (2 * bits)
  else:
      out = blur(f32(weights), 1)

oracle:
  call: |
    cv2.GaussianBlur(src, (ksize, ksize), sigma, borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    - abs: 1
      dtypes: [int16]
      reason: OpenCV sums in float32, and whether it fuses a product with its sum depends on the CPU.
    - abs: 6e-4
      dtypes: [float32]
      options: {ksize: [3, 5, 7, 9]}
      reason: OpenCV's order and fusing depend on the column and the CPU. The bound is for magnitudes up to 1000.
    - abs: 2e-3
      dtypes: [float32]
      options:
        ksize: [
          11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59,
          61, 63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
      reason: Longer sums leave more room for OpenCV's order and fusing to matter.
  domain:
    finite: true
    reason: Where a float sum overflows or cancels depends on the order of its terms.

examples:
  - {src: [[[0], [0], [0], [160], [0], [0], [0]]], out: [[[0], [10], [40], [60], [40], [10], [0]]]}
  - {src: [[[0], [0], [160], [0], [0]]], ksize: 3, sigma: 0.5, out: [[[0], [17], [126], [17], [0]]]}

bench:
  - {args: {ksize: 5}}
