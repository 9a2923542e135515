opspec: 1
name: Remap
summary: Take each pixel from the position that a map gives.
description: |
  Use it to undistort a lens, rectify a stereo pair or follow optical flow. The result has the size of the map. Whole
  positions are the centres of pixels, and the border applies to each of the pixels that are blended.

  Positions are clamped to 2^24 either way, past which float32 skips pixels. NaN counts as -2^24, so with the default
  border it gives 0. As in OpenCV, `linear` on int16 rounds positions to 1/32 of a pixel.
since: 0.1.0

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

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
    doc: "`linear` blends the four pixels around a position; `nearest` takes the closest, and suits masks."
    values: [linear, nearest]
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
    cv2.remap(src, map, None, {linear: cv2.INTER_LINEAR, nearest: cv2.INTER_NEAREST}[interpolation], borderMode=
      {constant: cv2.BORDER_CONSTANT, replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT,
       reflect101: cv2.BORDER_REFLECT_101, wrap: cv2.BORDER_WRAP}[border])
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  reference: references/remap.py
  domain:
    max_size: 16383
    magnitude: 16383
    reason: OpenCV holds some positions in 16 bits, leaves NaN undefined, and repeats a reflection at twice the side.

examples:
  - src: [[[10], [20], [40]]]
    map: [[[2, 0], [0.5, 0], [2.5, 0], [-3, 0]]]
    out: [[[40], [15], [20], [0]]]
  - src: [[[10], [20], [40]]]
    map: [[[0.75, 0], [3, 0]]]
    interpolation: nearest
    border: wrap
    out: [[[20], [10]]]
