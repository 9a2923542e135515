opspec: 1
name: Affine
summary: Turn, shift, scale and shear an image about its centre, as torchvision's `affine` does.
description: |
  The result has the image's size. For a matrix of your own, and OpenCV's bits, use WarpAffine.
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

params:
  angle: {type: double, min: -720, max: 720, default: 0, doc: Clockwise degrees.}
  translate: {type: double, shape: [2], min: -65536, max: 65536, default: 0, doc: "Pixels to the right, and down."}
  scale: {type: double, min: 0.01, max: 100, default: 1, doc: Above 1 enlarges.}
  shear: {type: double, shape: [2], min: -80, max: 80, default: 0, doc: "Degrees along x, and along y."}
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

use: [Resize]

semantics: |
  def inverse_matrix(centre, angle, translate, scale, shear):
      turn, (along_x, along_y) = angle * (pi / 180), f64(shear) * (pi / 180)
      slant = sin(along_x) / cos(along_x)
      a, c = [cos(turn - along_y), sin(turn - along_y)] / cos(along_y)
      b, d = -(a * slant + sin(turn)), cos(turn) - c * slant
      moved = centre + translate
      rows = [[d, -b], [-c, a]] / scale
      return [[p, q, own - p * moved[0] - q * moved[1]] for (p, q), own in zip(rows, centre)]

  def or_fill(image, row, column, fill):
      return image[row, column] if 0 <= row < image.height and 0 <= column < image.width else fill

  def pillow_sample(image, u, v, fill, interpolation):
      is_inside = 0 <= u < image.width and 0 <= v < image.height
      if interpolation == "nearest":
          return image[trunc(v), trunc(u)] if is_inside else fill
      column, row = floor(clamp([u, v] - 0.5, -2, 2**31 - 8))
      across, down = u - 0.5 - column, v - 0.5 - row

      def mix(taps, t):
          if interpolation == "linear":
              return taps[0] + (taps[1] - taps[0]) * t
          a, b, c, d = taps
          return b + t * (-a + c + t * (2 * (a - b) + c - d + t * (-a + b - c + d)))

      offsets = [0, 1] if interpolation == "linear" else [-1, 0, 1, 2]
      value = mix([mix([image[row + dy, column + dx] for dx in offsets], across) for dy in offsets], down)
      return (value if image.is_float else trunc(value)) if is_inside else fill

  def pillow_affine(image, y, x, height, width, matrix, fill, interpolation):
      (a, b, c), (d, e, f) = matrix
      u, v = [p * (f64(x) + 0.5) + q * (f64(y) + 0.5) + r for p, q, r in matrix]
      if interpolation != "nearest":
          return pillow_sample(image, u, v, fill, interpolation)

      # With no turn or shear, Pillow adds up its steps. Otherwise it takes 16.16 fixed point, if the corners fit.
      only_scales = b == 0 and d == 0
      places = running_places([f + e * 0.5, c + a * 0.5], [e, a], max(height, width))

      def fixed(value):
          return floor(value * 65536 + 0.5)

      fits = all(abs(p * across + q * down + r) < 32768 for p, q, r in matrix for across in (0, width) for down in (0, height))
      column, row = [(fixed(r + p * 0.5 + q * 0.5) + y * fixed(q) + x * fixed(p)) >> 16 for p, q, r in matrix]
      column, row = [places[1, x], places[0, y]] if only_scales else [column, row] if fits else floor([u, v])
      return or_fill(image, row, column, fill)

  def torch_sample(image, grid, fill, blend_fill, interpolation):
      u, v = clamp(fma(grid + 1, f32([image.width, image.height]) / 2, -0.5), -4, 2**30)
      if interpolation == "nearest":
          return or_fill(image, round(v), round(u), fill)
      row, column = floor(v), floor(u)
      down, across = v - f32(row), u - f32(column)
      corners = [[dy, dx] for dy in (0, 1) for dx in (0, 1)]
      weights = [p * q for p in (1 - down, down) for q in (1 - across, across)]

      def chain(values):
          value = values[0] * weights[0]
          for more, weight in zip(values[1:], weights[1:]):
              value = fma(more, weight, value)
          return value

      value = chain([or_fill(image, row + dy, column + dx, 0) for dy, dx in corners])
      share = chain([0 <= row + dy < image.height and 0 <= column + dx < image.width for dy, dx in corners])
      return (value - fill) * share + fill if blend_fill else value

  def torch_affine(image, y, x, height, width, matrix, fill, blend_fill, interpolation):
      u, v = [x, y] - f32([width, height] - 1) * 0.5
      scaled = f32(matrix) / (0.5 * f32([image.width, image.height]))
      return torch_sample(image, [u * a + v * b + c for a, b, c in scaled], fill, blend_fill, interpolation)

  if compat == "pillow":
      centre = f64([src.width, src.height]) / 2 + pivot
      matrix = inverse_matrix(centre, angle, translate, scale, shear)
      out = pillow_affine(src, y, x, src.height, src.width, matrix, fill, interpolation)
  else:
      half = f64([src.width, src.height]) / 2
      matrix = inverse_matrix(half + pivot - half, angle, translate, scale, shear)
      out = torch_affine(src, y, x, src.height, src.width, matrix, fill, blend_fill, interpolation)

oracle:
  call: |
    torchvision.transforms.v2.functional.affine(
      PIL.Image.Image.copy(src) if compat == "pillow" else src, angle, list(translate), scale, list(shear),
      fill=fill if blend_fill else None, center=[src.width / 2 + pivot[0], src.height / 2 + pivot[1]],
      interpolation=torchvision.transforms.InterpolationMode(
         {nearest: "nearest", linear: "bilinear", cubic: "bicubic"}[interpolation]))
  per_channel: true  # Pillow would take a second or fourth channel for alpha
  bytewise: [uint16, int16, int8, int32, float16, bfloat16, bool, int64]
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.affine.html
  note: |
    torch multiplies its grid through MKL, which on AVX-512 processors fuses a product with a sum. There, `linear` can
    differ by 1 in 0.006% of values, and `nearest` take another pixel for 0.0002%. `MKL_CBWR=COMPATIBLE` turns that off.
  domain:
    finite: true
    reason: Whether a weight of 0 turns an infinite neighbour into NaN varies with the processor.

examples:
  - {src: [[[10], [20], [40]]], translate: [1, 0], fill: 7, out: [[[7], [10], [20]]]}

bench:
  - {dtypes: [uint8, float32], args: {angle: 15, scale: 1.1, interpolation: linear, compat: torchvision}}
  - args: {angle: 15}
