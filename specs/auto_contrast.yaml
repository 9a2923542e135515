opspec: 1
name: AutoContrast
summary: Stretch the levels so that the darkest becomes 0 and the brightest 255.
description: >-
  Each channel is stretched on its own, and a constant channel is unchanged. Like Pillow, it truncates, so the brightest
  level sometimes lands on 254.
since: 0.1.0

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

semantics: |
  # Both extremes from one pass over the image.
  extremes = maximum([*src, *(255 - src)])
  high = extremes[:src.channels]
  low = 255 - extremes[src.channels:]

  @table(256)
  def stretched(level):
      scale = 255 / f64(high - low)
      return clamp(trunc(level * scale - low * scale), 0, 255) if high > low else level

  out = stretched[src]

oracle:
  call: PIL.ImageOps.autocontrast(src)
  url: https://pillow.readthedocs.io/en/stable/reference/ImageOps.html#PIL.ImageOps.autocontrast

examples:
  - {src: [[[100], [110], [151]]], out: [[[0], [50], [255]]]}
