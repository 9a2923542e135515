opspec: 1
name: EqualizeHist
summary: Spread the levels so that their histogram is as flat as it can be.
description: Each channel is equalised on its own, which can shift colours. A constant channel is unchanged.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

options:
  compat:
    doc: Whose levels to give. Pillow's and torchvision's are the same.
    values: [opencv, pillow, torchvision]
    default: opencv

semantics: |
  pixels = src.height * src.width
  counts = histogram(src, 256)

  @cumulative(256)
  def at_or_below(level):
      return counts[level]

  def first_level_above(count):
      level = 0
      for half in (128, 64, 32, 16, 8, 4, 2, 1):
          level += half if at_or_below[level + half - 1] <= count else 0
      return level

  # The darkest level present becomes 0, so its pixels take no share of the range.
  darkest = counts[first_level_above(0)]

  # Pillow leaves out the brightest level instead.
  step = (pixels - counts[first_level_above(pixels - 1)]) // 255

  @table(256)
  def equalized(level):
      if compat != "opencv":
          below = at_or_below[level] - counts[level]
          return level if step == 0 else clamp((below + step // 2) // step, 0, 255)
      spread = round((at_or_below[level] - darkest) * (255 / (pixels - darkest)))
      return level if darkest == pixels else clamp(spread, 0, 255)

  out = equalized[src]

oracle:
  call: |
    {opencv: cv2.equalizeHist(src),
     pillow: PIL.ImageOps.equalize(src),
     torchvision: torchvision.transforms.v2.functional.equalize(src)}[compat]
  per_channel: true
  url: https://docs.opencv.org/4.x/d6/dc7/group__imgproc__hist.html

examples:
  - {src: [[[50], [51], [52], [200]]], out: [[[0], [85], [170], [255]]]}

bench:
  - {channels: 1}
