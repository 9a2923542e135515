opspec: 1
name: AdjustBrightness
summary: Scale the levels towards or away from black.
description: |
  It truncates, where Multiply rounds. Pillow and both versions of torchvision agree on every bit.
since: 0.2.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3]

options:
  compat:
    doc: Whose function it is held to. The results are the same.
    values: [torchvision, pillow, torchvision_v1]
    default: torchvision

params:
  factor: {type: double, min: 0, max: 1000, doc: "0 gives black, and 1 changes nothing."}

semantics: |
  out = trunc(min(src * f32(factor), 255))

oracle:
  call: |
    {torchvision: torchvision.transforms.v2.functional.adjust_brightness(src, factor),
     pillow: PIL.ImageEnhance.Brightness(src).enhance(factor),
     torchvision_v1: torchvision.transforms.functional.adjust_brightness(src, factor)}[compat]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.adjust_brightness.html

examples:
  - {src: [[[200, 101, 51]]], factor: 1.5, compat: pillow, out: [[[255, 151, 76]]]}

bench:
  - args: {factor: 1.4}
