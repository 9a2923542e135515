opspec: 1
name: OverlayMask
summary: Tint an image with the colours of its labels.
description: |
  Every label is blended, 0 too. To leave the background as it is, follow this with `Where(labels, tinted, image)`.
since: 0.2.0
family: Drawing
alpha: aside

support:
  dtypes: [uint8]
  channels: [3]

inputs:
  image: {doc: RGB.}
  labels: {dtype: any, channels: 1, doc: Whole numbers or truths.}

params:
  colors: {type: int, shape: [any, 3], min: 0, max: 255, doc: "The RGB of each label, from 0. A label past either end takes that end's."}
  opacity: {type: float, min: 0, max: 1, default: 0.5, doc: The colours' share.}

requires:
  - len(colors) >= 1
  - not labels.is_float

use: [Palette]

semantics: |
  color = looked_up(trunc(labels[0]), colors)
  out = trunc(image + opacity * (color - image))

oracle:
  call: PIL.Image.blend(image, numpy.squeeze(numpy.take(numpy.uint8(colors), labels, axis=0, mode="clip"), 2), opacity)
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.blend

examples:
  - image: [[[100, 100, 100], [100, 100, 100]]]
    labels: [[[0], [1]]]
    colors: [[0, 0, 0], [200, 0, 100]]
    out: [[[50, 50, 50], [150, 50, 100]]]

bench:
  - args: {colors: [[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]]}
