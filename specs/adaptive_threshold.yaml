opspec: 1
name: AdaptiveThreshold
summary: Compare each pixel with the mean of those around it, which copes with uneven light.
description: |
  The edges are repeated. This is OpenCV's `THRESH_BINARY`; follow it with Invert for the other way round.
since: 0.2.0
family: Filters
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3]

options:
  ksize:
    doc: The side of the window.
    values: [3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35]
    default: 11
  method:
    doc: Whether all of the window counts alike.
    values: [mean, gaussian]
    default: mean

params:
  value: {type: int, min: 0, max: 255, default: 255, doc: What a pixel above its threshold becomes. The others become 0.}
  offset: {type: double, min: -256, max: 256, default: 0, doc: The threshold is this far below the mean.}

semantics: |
  radius = ksize // 2
  taps = range(-radius, radius + 1)

  if method == "mean":
      window_sum = sum(sum(src[y + dy, x + dx] for dx in taps) for dy in taps)
      mean = (window_sum + ksize**2 // 2) // ksize**2
  else:
      sigma = ksize * 0.15 + 0.35
      small = [[64, 128], [16, 64, 96], [8, 28, 56, 72], [4, 13, 30, 51, 60]]
      side = small[radius - 1] if ksize <= 9 else [exp(-0.5 * (d / sigma) ** 2) for d in taps[: radius + 1]]
      weights = f32([*side, *side[-2::-1]] / (2 * sum(side) - side[-1]))

      @table(src.height, src.width)
      def rows(row, column):
          blend = 0.0
          for dx, weight in zip(taps, weights):
              blend = fma(src[row, column + dx], weight, blend)
          return blend

      blend = rows[y, x] * weights[radius]
      for dy in range(1, radius + 1):
          blend = fma(rows[y + dy, x] + rows[y - dy, x], weights[radius + dy], blend)
      mean = round(blend)

  out = value if src - mean > -ceil(offset) else 0

oracle:
  call: |
    cv2.adaptiveThreshold(src, value, {mean: cv2.ADAPTIVE_THRESH_MEAN_C, gaussian: cv2.ADAPTIVE_THRESH_GAUSSIAN_C}[method],
      cv2.THRESH_BINARY, ksize, offset)
  per_channel: true
  url: https://docs.opencv.org/4.x/d7/d1b/group__imgproc__misc.html

examples:
  - {src: [[[10], [10], [30], [200], [200], [220]]], ksize: 3, out: [[[0], [0], [0], [255], [0], [255]]]}

bench:
  - {channels: 1, args: {offset: 2}}
