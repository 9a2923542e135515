opspec: 1
name: Perspective
summary: Project an image through eight coefficients, as Pillow and torchvision take them.
description: |
  The result has the image's size. For a 3x3 matrix, and OpenCV's bits, use WarpPerspective.
since: 0.2.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, float32, uint16, int16, int8, int32, float16, bfloat16, bool, int64]
  channels: any
  only: {dtypes: [uint16, int16, int8, int32, float16, bfloat16, bool, int64], options: {interpolation: nearest}}

options:
  interpolation:
    doc: "`nearest` copies one pixel, and suits masks. Only Pillow has `cubic`."
    values: [linear, nearest, cubic]
    default: linear
  compat:
    doc: Whose bits to give. `torchvision` is what it does to a tensor.
    values: [pillow, torchvision]
    default: pillow

params:
  coefficients:
    doc: The result's `(x, y)` is read from `((a x + b y + c) / w, (d x + e y + f) / w)`, where `w = g x + h y + 1`.
    type: float
    shape: [8]
    min: -1e6
    max: 1e6
  fill: {type: sample, shape: [channels], min: -3.4e38, max: 3.4e38, default: 0, doc: The colour outside the image.}
  blend_fill:
    doc: >-
      False stands for torchvision's `fill=None`, with which `linear` fades to 0 at the edges once, not twice.
    type: bool
    default: true

requires:
  - compat == "pillow" or interpolation != "cubic"
  - blend_fill or all(fill == 0)

use: [Affine]

semantics: |
  rows, (g, h) = [coefficients[:3], coefficients[3:6]], coefficients[6:]
  if compat == "pillow":
      u, v = f64([x, y]) + 0.5
      out = pillow_sample(src, *[(a * u + b * v + c) / (g * u + h * v + 1) for a, b, c in rows], fill, interpolation)
  else:
      u, v = [x, y] + 0.5
      scaled = rows / (0.5 * f32([src.width, src.height]))
      grid = [(u * a + v * b + c) / (u * g + v * h + 1) - 1 for a, b, c in scaled]
      out = torch_sample(src, grid, fill, blend_fill, interpolation)
      if interpolation == "linear" and not all(isfinite(grid)):
          out = sum(grid - grid)  # torch gives NaN on the horizon

oracle:
  call: |
    torchvision.transforms.v2.functional.perspective(
      PIL.Image.Image.copy(src) if compat == "pillow" else src, None, None,
      coefficients=list(numpy.float32(coefficients)), fill=fill if blend_fill else None,
      interpolation=torchvision.transforms.InterpolationMode(
         {nearest: "nearest", linear: "bilinear", cubic: "bicubic"}[interpolation]))
  per_channel: true  # Pillow would take a second or fourth channel for alpha
  bytewise: [uint16, int16, int8, int32, float16, bfloat16, bool, int64]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.perspective.html
  note: |
    torch multiplies its grid through MKL, which on AVX-512 processors fuses a product with a sum. There, `linear` can
    differ by 1 in 0.006% of values, and `nearest` take another pixel for 0.0002%. `MKL_CBWR=COMPATIBLE` turns that off.
  domain:
    finite: true
    reason: Whether a weight of 0 turns an infinite neighbour into NaN varies with the processor.

examples:
  - {src: [[[0], [30], [60], [90]]], coefficients: [1, 0, 0, 0, 1, 0, 0.125, 0], out: [[[0], [22], [42], [58]]]}

bench:
  - {dtypes: [uint8, float32], args: {coefficients: [1, -0.09, 0, 0, 0.9, 0, 0, -0.0001]}}
  - args: {coefficients: [1, -0.09, 0, 0, 0.9, 0, 0, -0.0001], interpolation: nearest}
