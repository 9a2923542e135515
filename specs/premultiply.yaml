opspec: 1
name: Premultiply
summary: Multiply the colours by their alpha.
description: |
  Do this before resizing or blurring, so that hidden colours do not bleed.
since: 0.2.0
family: Colour

support:
  dtypes: [uint8]
  channels: [4]

options:
  compat:
    doc: Whose rounding to give.
    values: [pillow, opencv]
    default: pillow

semantics: |
  alpha = src[3]
  out = [*((src[:3] * alpha + (127 if compat == "pillow" else 128)) // 255), alpha]

oracle:
  call: |
    {pillow: PIL.Image.Image.convert(src, "RGBa"), opencv: cv2.cvtColor(src, cv2.COLOR_RGBA2mRGBA)}[compat]
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.convert

examples:
  - {src: [[[255, 100, 0, 128]]], out: [[[128, 50, 0, 128]]]}
