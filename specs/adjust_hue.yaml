opspec: 1
name: AdjustHue
summary: Turn each colour around the colour wheel.
description: |
  One channel has no hue, and is unchanged. Pillow keeps hue and saturation in 8 bits, so its result can be 17 levels
  from torchvision's.
since: 0.2.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3]

options:
  compat:
    doc: Whose bits to give. torchvision's v2 and classic transforms differ on tensors; on Pillow images both are Pillow.
    values: [torchvision, pillow, torchvision_v1]
    default: torchvision

params:
  factor: {type: double, min: -0.5, max: 0.5, doc: "The share of a whole turn."}

semantics: |
  def by_sector(sector, v, p, q, t):
      red = v if sector in (0, 5, 6) else q if sector == 1 else t if sector == 4 else p
      green = v if sector in (1, 2) else t if sector in (0, 6) else q if sector == 3 else p
      blue = v if sector in (3, 4) else t if sector == 2 else q if sector == 5 else p
      return [red, green, blue]

  def fraction(value):
      return value - floor(value)

  def in_floats(pixel, is_classic):
      red, green, blue = pixel / 255 if is_classic else pixel * f32(1 / 255)
      v = max(red, green, blue)
      spread = v - min(red, green, blue)
      s = spread / (1 if spread == 0 else v)
      r, g, b = (v - [red, green, blue]) / (1 if spread == 0 else spread)
      sixths = b - g if v == red else r + 2 - b if v == green else g + 4 - r
      hue = fraction(fraction((sixths / 6 if is_classic else sixths * f32(1 / 6)) + 1) + f32(factor)) * 6
      f = fraction(hue)
      t = 1 - s * (1 - f) if is_classic else s * f + (1 - s)
      shades = v * [1 - s, 1 - s * f, t]
      return trunc(by_sector(floor(hue), v, *shades) * 255.999)

  def in_bytes(pixel):
      red, green, blue = pixel
      v = max(pixel)
      spread = v - min(pixel)
      s = trunc(f64(spread / max(v, 1)) * 255)
      picked = [0, blue, green] if v == red else [2, red, blue] if v == green else [4, green, red]
      p, q = (v - picked[1:]) / max(spread, 1)
      sixths = f32(picked[0] + f64(p) - q)
      h = (trunc(f64(f32(fraction(f64(sixths) / 6 + 1))) * 255) + trunc(factor * 255)) & 255
      sector, f = 6 * h // 255, 6 * h % 255
      # A sector takes only one of the two shades between the darkest and the brightest.
      darkest, between = (v * (65025 - clamp(s, 0, 255) * [255, f if sector % 2 == 1 else 255 - f]) + 32512) // 65025
      return by_sector(sector, v, darkest, between, between)

  if channels == 1:
      out = src
  else:
      out = in_bytes(src) if compat == "pillow" else in_floats(src, compat == "torchvision_v1")

oracle:
  call: |
    {torchvision: torchvision.transforms.v2.functional.adjust_hue(src, factor),
     pillow: torchvision.transforms.v2.functional.adjust_hue(PIL.Image.Image.copy(src), factor),
     torchvision_v1: torchvision.transforms.functional.adjust_hue(src, factor)}[compat]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.adjust_hue.html

examples:
  - {src: [[[200, 100, 50], [10, 20, 250]]], factor: 0.1, out: [[[200, 190, 50], [144, 10, 250]]]}
  # A hue just short of a whole turn rounds up to one.
  - {src: [[[200, 50, 50]]], factor: -1e-9, out: [[[200, 50, 50]]]}
  - {src: [[[200, 50, 50]]], factor: -1e-9, compat: torchvision_v1, out: [[[200, 50, 50]]]}

bench:
  - args: {factor: 0.1}
