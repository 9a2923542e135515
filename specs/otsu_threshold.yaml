opspec: 1
name: OtsuThreshold
summary: Split the levels in two where that best separates them, by Otsu's method.
description: |
  Each channel finds its own threshold.
since: 0.2.0
family: Filters
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3]

params:
  value: {type: int, min: 0, max: 255, default: 255, doc: What a pixel above the threshold becomes. The others become 0.}

semantics: |
  counts = histogram(src, 256)

  @table(1, channels)
  def threshold(_, channel):
      # Near ties follow the rounding, so every step is OpenCV's, in its order.
      share = 1 / f64(src.height * src.width)
      mean = f64(sum(level * counts[level][channel] for level in range(256))) * share
      dark_mean, dark, best_score, best = f64(0), f64(0), f64(0), 0
      for level in range(256):
          own = counts[level][channel] * share
          dark_mean, dark = dark_mean * dark, dark + own
          light = 1 - dark
          is_split = min(dark, light) >= 2**-23 and max(dark, light) <= 1 - 2**-23
          dark_mean = (dark_mean + level * own) / dark if is_split else dark_mean
          gap = dark_mean - (mean - dark * dark_mean) / light
          score = dark * light * gap * gap
          best_score, best = [score, level] if is_split and score > best_score else [best_score, best]
      return best

  out = value if src > [threshold[0, channel] for channel in range(channels)] else 0

oracle:
  call: cv2.threshold(src, 0, value, cv2.THRESH_OTSU)[1]
  per_channel: true
  url: https://docs.opencv.org/4.x/d7/d1b/group__imgproc__misc.html

examples:
  - {src: [[[10], [30], [20], [180], [200]]], out: [[[0], [0], [0], [255], [255]]]}

bench:
  - {channels: 1}
