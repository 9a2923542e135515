opspec: 1
name: Rotate
summary: Turn an image counter-clockwise by any angle.
description: |
  Half turns only move pixels, and so do quarter turns if the image is square or `expand` is set.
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
    values: [nearest, linear, cubic]
    default: nearest
  compat:
    doc: Whose bits to give. `torchvision` is what it does to a tensor.
    values: [pillow, torchvision]
    default: pillow
  expand:
    doc: Make the result large enough for the whole image.
    values: [false, true]
    default: false

params:
  angle: {type: double, min: -100000, max: 100000, doc: Degrees.}
  pivot:
    doc: The point that stays in place, as `(x, y)` from the image's centre.
    type: double
    shape: [2]
    min: -65536
    max: 65536
    default: 0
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

output:
  height: turned_size(src, angle, pivot, compat)[1] if expand else src.height
  width: turned_size(src, angle, pivot, compat)[0] if expand else src.width

semantics: |
  def quarter_turns(image, angle, pivot, expand):
      """-1 unless pixels only move."""
      turns = angle % 360 / 90
      is_plain = all(pivot == 0) and (turns in (0, 2) or turns in (1, 3) and (expand or image.height == image.width))
      return trunc(turns) if is_plain else -1

  def pillow_matrix(image, angle, pivot):
      turn = -(angle % 360 * (pi / 180))
      shift = 1.5 * 2**52  # adding it rounds a double to a whole number
      c, s = (fma([cos(turn), sin(turn)], 1e15, shift) - shift) / 1e15
      centre = f64([image.width, image.height]) / 2 + pivot
      return [[p, q, p * -centre[0] + q * -centre[1] + own] for (p, q), own in zip([[c, s], [-s, c]], centre)]

  def torch_matrix(image, angle, pivot):
      half = f64([image.width, image.height]) / 2
      return inverse_matrix(half + pivot - half, -(angle % 360), 0, 1, [0, 0])

  def turned_size(image, angle, pivot, compat):
      sides = [image.width, image.height]
      if compat == "pillow":
          matrix = pillow_matrix(image, angle, pivot)
          ends = [[p * u + q * v + r for u in (0, sides[0]) for v in (0, sides[1])] for p, q, r in matrix]
          size = [ceil(max(each)) - floor(min(each)) for each in ends]
      else:
          half, matrix = 0.5 * f32(sides), f32(torch_matrix(image, angle, pivot))
          ends = [[u * half[0] * p + v * half[1] * q + r for u in (-1, 1) for v in (-1, 1)] for p, q, r in matrix]
          ends = [[min(each), max(each)] + own for each, own in zip(ends, half)]
          size = [ceil(high) - floor(low) for low, high in f32(ends * 10000 // 1 + (ends * 10000 % 1 != 0 and ends < 0)) * 0.0001]
      turns = quarter_turns(image, angle, pivot, True)
      return size if turns < 0 else sides if turns % 2 == 0 else sides[::-1]

  if compat == "pillow":
      matrix = pillow_matrix(src, angle, pivot)
      if expand:
          left, top = -f64([out.width - src.width, out.height - src.height]) / 2
          matrix = [[p, q, p * left + q * top + r] for p, q, r in matrix]
      turned = pillow_affine(src, y, x, out.height, out.width, matrix, fill, interpolation)
  else:
      matrix = torch_matrix(src, angle, pivot)
      turned = torch_affine(src, y, x, out.height, out.width, matrix, fill, blend_fill, interpolation)

  turns = quarter_turns(src, angle, pivot, expand)
  row = [y, x, src.height - 1 - y, src.height - 1 - x][turns]
  column = [x, src.width - 1 - y, src.width - 1 - x, y][turns]
  out = turned if turns < 0 else src[row, column]

oracle:
  call: |
    {pillow: PIL.Image.Image.rotate(src, angle,
       {nearest: PIL.Image.Resampling.NEAREST, linear: PIL.Image.Resampling.BILINEAR,
        cubic: PIL.Image.Resampling.BICUBIC}[interpolation], expand, fillcolor=fill,
       center=None if pivot[0] == pivot[1] == 0 else [src.width / 2 + pivot[0], src.height / 2 + pivot[1]]),
     torchvision: torchvision.transforms.v2.functional.rotate(src, angle, expand=expand, fill=fill if blend_fill else None,
       center=None if pivot[0] == pivot[1] == 0 else [src.width / 2 + pivot[0], src.height / 2 + pivot[1]],
       interpolation=torchvision.transforms.InterpolationMode(
         {nearest: "nearest", linear: "bilinear", cubic: "bicubic"}[interpolation]))}[compat]
  per_channel: true  # Pillow would take a second or fourth channel for alpha
  bytewise: [uint16, int16, int8, int32, float16, bfloat16, bool, int64]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.rotate.html
  note: |
    torch multiplies its grid through MKL, which on AVX-512 processors fuses a product with a sum. There, `linear` can
    differ by 1 in 0.006% of values, and `nearest` take another pixel for 0.0002%. `MKL_CBWR=COMPATIBLE` turns that off.
  domain:
    finite: true
    reason: Whether a weight of 0 turns an infinite neighbour into NaN varies with the processor.

examples:
  - {src: [[[1], [2], [3]], [[4], [5], [6]]], angle: 90, expand: true, out: [[[3], [6]], [[2], [5]], [[1], [4]]]}
  - {src: [[[1], [2], [3]], [[4], [5], [6]], [[7], [8], [9]]], angle: 45, out: [[[2], [3], [6]], [[1], [5], [9]], [[4], [7], [8]]]}
  - {src: [[[1], [2]], [[3], [4]]], angle: 270, out: [[[3], [1]], [[4], [2]]]}
  - {src: [[[1], [2], [3]]], angle: 180, pivot: [0.5, 0], out: [[[0], [3], [2]]]}

bench:
  - {dtypes: [uint8, float32], args: {angle: 15, interpolation: linear}}
  - args: {angle: 15}
