opspec: 1
name: BilateralFilter
summary: Smooth within regions of like colour, and keep the edges between them.
description: |
  The window is the disc inside `ksize`, with mirrored edges. Colours differ by the sum of their channels'
  differences.
since: 0.2.0
family: Filters
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3]

inputs:
  src: {border: reflect101}

options:
  ksize:
    doc: The window's diameter.
    values: [3, 5, 7, 9, 11, 13, 15]
    default: 5

params:
  sigma_color: {type: double, min: 0.01, max: 10000, doc: The difference in colour at which a neighbour counts for 61%.}
  sigma_space: {type: double, min: 0.01, max: 10000, doc: The distance at which it does.}

semantics: |
  radius = ksize // 2

  @table(255 * channels + 1)
  def likeness(difference):
      return f32(exp(difference * difference * (-0.5 / sigma_color**2)))

  def nearness(squared_distance):
      return f32(exp(squared_distance * (-0.5 / sigma_space**2)))

  sums, weights = 0.0, 0.0
  for dy in range(-radius, radius + 1):
      for dx in range(-radius, radius + 1):
          if dy**2 + dx**2 <= radius**2:
              other = src[y + dy, x + dx]
              weight = nearness(dy**2 + dx**2) * likeness[sum(abs(other - src))]
              sums, weights = fma(other, weight, sums), weights + weight
  out = sums * (1 / weights)

oracle:
  call: cv2.bilateralFilter(src, ksize, sigma_color, sigma_space)
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    abs: 1
    reason: OpenCV's order of summing, and its exponential, depend on the column and the processor.

examples:
  - {src: [[[10], [14], [200], [204]]], ksize: 3, sigma_color: 20, sigma_space: 2, out: [[[12], [13], [201], [202]]]}

bench:
  - args: {sigma_color: 50, sigma_space: 3}
