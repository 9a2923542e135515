opspec: 1
name: AdjustContrast
summary: Blend each pixel with the image's mean grey.
description: |
  The mean comes from an exact sum, and every pixel is rounded alike.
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
  factor: {type: double, min: 0, max: 1000, doc: "0 gives a flat grey, and 1 changes nothing."}

use: [RgbToGray, AdjustSaturation]

semantics: |
  summed = total(src[0] if channels == 1 else grey(src, compat))
  pixels = src.height * src.width

  @table(256)
  def adjusted(level):
      mean = trunc(f64(summed) / pixels + 0.5) if compat == "pillow" else f32(summed) / f32(pixels)
      return blend(level, mean, factor, compat)

  out = adjusted[src]

oracle:
  call: |
    {torchvision: torchvision.transforms.v2.functional.adjust_contrast(src, factor),
     pillow: PIL.ImageEnhance.Contrast(src).enhance(factor),
     torchvision_v1: torchvision.transforms.functional.adjust_contrast(src, factor)}[compat]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.adjust_contrast.html
  tolerance:
    abs: 1
    options: {compat: torchvision}
    reason: >
      torch fuses the blend's multiply and add except for the last few values of a plane, so one level can have two
      results in one image. Its float32 mean is also inexact beyond 256x256 pixels.

examples:
  - {src: [[[200, 100, 50], [10, 20, 250]]], factor: 1.4, out: [[[246, 106, 36], [0, 0, 255]]]}
  - {src: [[[200, 100, 50], [10, 20, 250]]], factor: 1.4, compat: pillow, out: [[[246, 106, 36], [0, 0, 255]]]}
  - {src: [[255, 255, 255], [255, 255, 255]], factor: 1.1768703470006547, out: [[254, 254, 254], [254, 254, 254]]}

bench:
  - args: {factor: 1.4}
