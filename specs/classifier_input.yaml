opspec: 1
name: ClassifierInput
summary: Resize, centre-crop and normalize an RGB image for a classifier.
description: |
  The usual ImageNet evaluation recipe, in one kernel that computes only the pixels that the crop keeps. The long side
  becomes `short_side * long // short`. Pass `out_layout="NCHW"` for a planar float32 tensor.

  The resize is OpenCV's linear one. For a model that was trained with Pillow or TorchVision, chain ResizeAntialias,
  CenterCrop and Normalize instead.
since: 0.1.0
family: Tensors

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [3]

params:
  short_side: {type: int, min: 1, max: 1024, default: 256, doc: The length that the shorter side is scaled to.}
  size: {type: int, min: 1, max: 1024, default: 224, doc: The side of the square that is cut from the middle.}
  mean:
    doc: Subtracted from each channel, after integers are divided by their largest value. ImageNet's by default.
    type: float
    shape: [3]
    default: [0.485, 0.456, 0.406]
  std:
    doc: Each channel's divisor, which must be positive. ImageNet's by default.
    type: float
    shape: [3]
    default: [0.229, 0.224, 0.225]

requires:
  - size <= short_side
  - min(std) > 0

pipeline:
  - Resize:
      height: short_side * src.height // min(src.height, src.width)
      width: short_side * src.width // min(src.height, src.width)
  - CenterCrop: {height: size, width: size}
  - Normalize: {mean: mean, std: std}

examples:
  - src: [[[9, 9, 9], [0, 255, 255], [9, 9, 9]]]
    short_side: 1
    size: 1
    mean: [0.5, 0.5, 0.25]
    std: [0.5, 0.25, 0.5]
    out: [[[-1.0, 2.0, 1.5]]]

bench:
  - {batch: 256, dtypes: [uint8], layouts: [NHWC], out_layout: NCHW}
  - {batch: 64, out_layout: NCHW}
