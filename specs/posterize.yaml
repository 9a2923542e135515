opspec: 1
name: Posterize
summary: Keep the highest bits of each value and clear the rest.
description: |
  A fourth channel is treated like the others, even if it holds alpha.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

params:
  bits:
    doc: How many bits to keep. 8 changes nothing.
    type: int
    min: 0
    max: 8
    default: 4

semantics: |
  mask = 256 - (256 >> bits)
  out = src & mask

oracle:
  call: torchvision.transforms.v2.functional.posterize(src, bits)
  per_channel: true
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.posterize.html
  note: Pillow's `ImageOps.posterize` gives the same values, and refuses 0 bits.

examples:
  - {src: [[[63], [64], [150], [255]]], bits: 2, out: [[[0], [64], [128], [192]]]}
