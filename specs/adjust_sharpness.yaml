opspec: 1
name: AdjustSharpness
summary: Blend each pixel with a 3x3 blur of the image.
description: |
  The outermost pixels are their own blur, so they stay as they are.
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
  factor: {type: double, min: 0, max: 1000, doc: "0 gives the blur, 1 changes nothing, and more sharpens."}

use: [AdjustSaturation]

semantics: |
  window = sum(src[y + dy, x + dx] for dy in range(-1, 2) for dx in range(-1, 2))
  is_inner = 0 < y < src.height - 1 and 0 < x < src.width - 1
  blurred = (window + 4 * src + 6) // 13 if is_inner else src

  if compat == "torchvision":
      out = trunc(clamp(fma(f32(blurred - src), f32(1 - factor), src), 0, 255))
  elif compat == "pillow":
      out = blend(src, blurred, factor, compat)
  else:
      out = blend(src, blurred, factor, compat) if min(src.height, src.width) > 2 else src

oracle:
  call: |
    {torchvision: torchvision.transforms.v2.functional.adjust_sharpness(src, factor),
     pillow: PIL.ImageEnhance.Sharpness(src).enhance(factor),
     torchvision_v1: torchvision.transforms.functional.adjust_sharpness(src, factor)}[compat]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.adjust_sharpness.html

examples:
  - {src: [[[9], [9], [9]], [[9], [90], [9]], [[9], [9], [9]]], factor: 1.4, out: [[[9], [9], [9]], [[9], [110], [9]], [[9], [9], [9]]]}
  - {src: [[[9], [9], [9]], [[9], [90], [9]], [[9], [9], [9]]], factor: 1.4, compat: pillow, out: [[[9], [9], [9]], [[9], [110], [9]], [[9], [9], [9]]]}

bench:
  - args: {factor: 1.4}
