opspec: 1
name: AdjustSaturation
summary: Blend each colour with its own grey.
description: |
  One channel is grey already, and is unchanged.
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
  factor: {type: double, min: 0, max: 1000, doc: "0 gives grey, and 1 changes nothing."}

use: [RgbToGray]

semantics: |
  def blend(pixel, other, factor, compat):
      own, rest = f32(factor), f32(1 - factor)
      if compat == "pillow":
          mixed = other + own * (pixel - other)
      elif compat == "torchvision":
          mixed = fma(f32(other), rest, pixel * own)
      else:
          mixed = own * pixel + rest * other
      return trunc(clamp(mixed, 0, 255))

  out = src if channels == 1 else blend(src, grey(src, compat), factor, compat)

oracle:
  call: |
    {torchvision: torchvision.transforms.v2.functional.adjust_saturation(src, factor),
     pillow: PIL.ImageEnhance.Color(src).enhance(factor),
     torchvision_v1: torchvision.transforms.functional.adjust_saturation(src, factor)}[compat]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.adjust_saturation.html

examples:
  - {src: [[[200, 100, 50], [10, 20, 250]]], factor: 1.4, out: [[[230, 90, 20], [0, 10, 255]]]}
  - {src: [[[200, 100, 50], [10, 20, 250]]], factor: 1.4, compat: pillow, out: [[[230, 90, 20], [0, 10, 255]]]}

bench:
  - args: {factor: 1.4}
