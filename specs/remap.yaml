opspec: 1
name: Remap
summary: Take each pixel from the position that a map gives.
description: |
  Use it to undistort a lens, rectify a stereo pair or follow optical flow. The result has the size of the map. Whole
  positions are the centres of pixels, and the border applies to each of the pixels that are blended.

  Positions are clamped to 2^24 either way, past which float32 skips pixels. NaN counts as -2^24, so with the default
  border it gives 0. As in OpenCV, `linear` on int16 rounds positions to 1/32 of a pixel, and `cubic` clamps them to one
  side's length outside the image, counting a side as 16 at least.
since: 0.1.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any
  only: {dtypes: [int8, int32, float16, bfloat16, bool, int64], options: {interpolation: nearest}}

inputs:
  src:
    doc: The image to read from.
    border: border
  map:
    doc: For each pixel of the result, its `(x, y)` position in `src`.
    dtype: float32
    channels: 2
    size: any

options:
  interpolation:
    doc: "`linear` blends the 2x2 pixels around a position, and `cubic` 4x4; `nearest` takes the closest, and suits masks."
    values: [linear, nearest, cubic]
    default: linear
  border:
    doc: What lies outside the image. `constant` is 0; the others repeat its pixels, as in OpenCV.
    values: [constant, replicate, reflect, reflect101, wrap]
    default: constant

output: {height: map.height, width: map.width}

semantics: |
  def sample_at(image, position, interpolation):
      u, v = clamp(position, -2**24, 2**24)  # NaN goes to the low end
      if interpolation == "nearest":
          return image[round(v), round(u)]

      if interpolation == "cubic":
          sides = f32(max([image.width, image.height], 16))
          u, v = clamp([u, v], -sides, 2 * sides)

          def blended(taps, t, start):
              a, rest = -0.75, 1 - t  # Keys' kernel
              before, first, after = a * (t * (rest * rest)), fma(fma(a + 2, t, -(a + 3)), t * t, 1), a * (rest * (t * t))
              value = f32(start)
              for tap, weight in zip(taps, [before, first, 1 - before - first - after, after]):
                  value = fma(tap, weight, value)
              return value

          lines = [[image[floor(v) + dy, floor(u) + dx] for dx in range(-1, 3)] for dy in range(-1, 3)]
          return blended([blended(line, u - floor(u), -0.0) for line in lines], v - floor(v), 0.0)

      if image.dtype == "int16":
          u, v = round(32 * [u, v]) * (1 / 32)
      row, column = floor(v), floor(u)
      down, across = v - f32(row), u - f32(column)
      a, b = image[row, column], image[row, column + 1]
      c, d = image[row + 1, column], image[row + 1, column + 1]
      if image.dtype == "int16":
          # OpenCV keeps an older sampler for this dtype, with one weight per pixel.
          return sum([a, b, c, d] * [p * q for p in (1 - down, down) for q in (1 - across, across)])

      def mix(first, second, share):
          return fma(share, f32(second) - f32(first), first)

      return mix(mix(a, b, across), mix(c, d, across), down)

  out = sample_at(src, map, interpolation)

oracle:
  call: |
    cv2.remap(src, map, None, {linear: cv2.INTER_LINEAR, nearest: cv2.INTER_NEAREST, cubic: cv2.INTER_CUBIC}[interpolation],
      borderMode=
      {constant: cv2.BORDER_CONSTANT, replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT,
       reflect101: cv2.BORDER_REFLECT_101, wrap: cv2.BORDER_WRAP}[border])
  per_channel: true  # OpenCV has a coarser sampler for counts other than 1, 3 and 4
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  reference: references/remap.py
  tolerance:
    abs: 1
    dtypes: int16
    options: {interpolation: cubic}
    reason: For this dtype OpenCV adds up the taps in another way.
  domain:
    max_size: 16383
    magnitude: 16383
    where: not (src.dtype == "float32" and interpolation == "cubic" and border == "constant")
    reason: >-
      OpenCV holds some positions in 16 bits, leaves NaN undefined, and repeats a reflection at twice the side. Its
      `cubic` beside a constant border varies with the column.

examples:
  - src: [[[10], [20], [40]]]
    map: [[[2, 0], [0.5, 0], [2.5, 0], [-3, 0]]]
    out: [[[40], [15], [20], [0]]]
  - src: [[[10], [20], [40]]]
    map: [[[0.75, 0], [3, 0]]]
    interpolation: nearest
    border: wrap
    out: [[[20], [10]]]
