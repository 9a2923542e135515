opspec: 1
name: AdjustGamma
summary: Raise the levels, as shares of white, to a power.
description: |
  The arithmetic is that of torchvision on a Pillow image, in double. On a tensor, torchvision's float32 gives another
  result at one level for about 1 gamma in 10,000.
since: 0.2.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3]

params:
  gamma: {type: double, min: 0, max: 100, doc: "Below 1 lightens the shadows, and above 1 darkens them."}
  gain: {type: double, min: 0, max: 100, default: 1, doc: A factor on the result.}

semantics: |
  @table(256)
  def curve(level):
      return clamp(trunc(255.999 * gain * (f64(level) / 255) ** gamma), 0, 255)

  out = curve[src]

oracle:
  call: torchvision.transforms.v2.functional.adjust_gamma(PIL.Image.Image.copy(src), gamma, gain)
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.adjust_gamma.html

examples:
  - {src: [[[0], [64], [128], [255]]], gamma: 2, out: [[[0], [16], [64], [255]]]}

bench:
  - args: {gamma: 2.2}
