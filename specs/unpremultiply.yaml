opspec: 1
name: Unpremultiply
summary: Divide the colours by their alpha.
description: |
  Under an alpha of 0, Pillow keeps the colours and OpenCV clears them.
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
  colours, alpha = src[:3], src[3]
  if compat == "pillow":
      out = [*(colours if alpha == 0 else colours * 255 // alpha), alpha]
  else:
      out = [*((colours * 255 + alpha // 2) // alpha), alpha]

oracle:
  call: |
    {pillow: PIL.Image.fromarray(src, "RGBa").convert("RGBA"), opencv: cv2.cvtColor(src, cv2.COLOR_mRGBA2RGBA)}[compat]
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.convert

examples:
  - {src: [[[128, 50, 0, 128]]], out: [[[255, 99, 0, 128]]]}
