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

  share = 1 / f64(src.height * src.width)

  @cumulative(256)
  def level_sums(level):
      return level * counts[level]

  means = f64(level_sums[255]) * share

  # Near ties follow the rounding, so every step is OpenCV's, in its order.
  @recurrence(channels, 256, start=f64([0, 0, 0, 0]))
  def search(channel, level, before):
      dark_mean, dark, best_score, best = before
      own = counts[level][channel] * share
      dark_mean, dark = dark_mean * dark, dark + own
      light = 1 - dark
      is_split = min(dark, light) >= 2**-23 and max(dark, light) <= 1 - 2**-23
      dark_mean = (dark_mean + level * own) / dark if is_split else dark_mean
      gap = dark_mean - (means[channel] - dark * dark_mean) / light
      score = dark * light * gap * gap
      return [dark_mean, dark, *([score, level] if is_split and score > best_score else [best_score, best])]

  @table(channels)
  def threshold(channel):
      return clamp(trunc(search[channel, 255][3]), 0, 255)

  out = value if src > [threshold[channel] for channel in range(channels)] else 0

oracle:
  call: cv2.threshold(src, 0, value, cv2.THRESH_OTSU)[1]
  per_channel: true
  url: https://docs.opencv.org/4.x/d7/d1b/group__imgproc__misc.html

examples:
  - {src: [[[10], [30], [20], [180], [200]]], out: [[[0], [0], [0], [255], [255]]]}

bench:
  - {channels: 1}
