opspec: 1
name: AutoContrast
summary: Stretch the levels so that the darkest becomes 0 and the brightest 255.
description: >-
  Each channel is stretched on its own, and a constant channel is unchanged. Like Pillow, it truncates, so the brightest
  level sometimes lands on 254.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

options:
  compat:
    doc: Whose bits to give. They differ by up to 1. torchvision takes no fourth channel.
    values: [pillow, torchvision, torchvision_v1]
    default: pillow

requires:
  - compat == "pillow" or channels != 4

semantics: |
  # Both extremes from one pass over the image.
  extremes = maximum([*src, *(255 - src)])
  high = extremes[:src.channels]
  low = 255 - extremes[src.channels:]

  @table(256)
  def stretched(level):
      if compat == "pillow":
          scale = 255 / f64(high - low)
          spread = level * scale - low * scale
      elif compat == "torchvision":
          spread = (level - low) / ((high - low) * f32(1 / 255))
      else:
          spread = (level - low) * (1 / (high - low) * 255)
      return clamp(trunc(spread), 0, 255) if high > low else level

  out = stretched[src]

oracle:
  call: |
    {pillow: PIL.ImageOps.autocontrast(src),
     torchvision: torchvision.transforms.v2.functional.autocontrast(src),
     torchvision_v1: torchvision.transforms.functional.autocontrast(src)}[compat]
  url: https://pillow.readthedocs.io/en/stable/reference/ImageOps.html#PIL.ImageOps.autocontrast

examples:
  - {src: [[[100], [110], [151]]], out: [[[0], [50], [255]]]}
