opspec: 1
name: Resize
summary: Scale an image to a given size, as OpenCV does.
description: |
  `linear` and `nearest` give the bytes of `cv2.resize`, so pick Resize for a model that was trained on OpenCV's output.

  It reads at most 2x2 pixels (4x4 for `cubic`) however far it shrinks, and skips the rest: the row `[240, 0, 0, 0]`
  shrinks to `[0]`. Pick ResizeAntialias, which gives `[50]`, to shrink to less than half without aliasing, or for a
  model that was trained with Pillow or TorchVision.

  The last bits of float32 results are those of OpenCV's x86-64 build with IPP turned off.
since: 0.1.0

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any
  only: {dtypes: [int8, int32, float16, bfloat16, bool, int64], options: {interpolation: [nearest]}}

options:
  interpolation:
    doc: "`linear` blends 2x2 pixels; `cubic` blends 4x4, and is sharper; `nearest` copies one, and suits masks."
    values: [linear, nearest, cubic]
    default: linear

params:
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}

output: {height: height, width: width}

semantics: |
  def step(source, target):
      return 1 / (f64(target) / source)  # source / target would round differently

  def centre(index, source, target):
      return f32((f64(index) + 0.5) * step(source, target) - 0.5)

  def split(position):
      # The cap keeps the taps after this one within 32 bits.
      return min(floor(position), 2**31 - 3), position - floor(position)

  def is_vectorised(x, width, channels):
      # OpenCV takes a row's floats four at a time, and sums what is left over in another order.
      return [channels == 4 or x * channels + c < width * channels // 4 * 4 for c in range(channels)]

  def nearest(image, y, x, height, width):
      return image[floor(y * step(image.height, height)), floor(x * step(image.width, width))]

  def linear(image, y, x, height, width):
      row, down = split(centre(y, image.height, height))
      column, across = split(clamp(centre(x, image.width, width), 0, image.width - 1))
      a, b = image[row, column], image[row, column + 1]
      c, d = image[row + 1, column], image[row + 1, column + 1]

      # At exactly half the size OpenCV averages the four pixels, which only changes the rounding.
      halved = image.height == 2 * height and image.width == 2 * width
      is_usual = image.channels in (1, 3, 4)  # other counts round their ties to even

      if image.dtype == "uint8":
          # Weights have 11 bits, and each row is cut short before the two are added.
          def weighted(left, right, weight):
              blend = left * round(2048 * (1 - across)) + right * round(2048 * across)
              return ((blend >> 4) * round(2048 * weight)) >> 16

          blend = (weighted(a, b, 1 - down) + weighted(c, d, down) + 2) >> 2
          return blend if is_usual else round((a + b + c + d) * 0.25) if halved else blend

      def mix(first, second, share):
          return first * (1 - share) + second * share

      if not image.is_float:
          return mix(mix(a, b, across), mix(c, d, across), down) + (0.125 if is_usual and halved else 0)  # ties go up

      in_pairs = image.channels in (1, 4) and is_vectorised(x, width, image.channels)
      mean = ((a + b) + (c + d) if in_pairs else 0.0 + a + b + c + d) * 0.25
      # Where OpenCV copies, so must we: a weight of 0 would turn an infinity into NaN.
      upper, lower = (a, c) if column == image.width - 1 else (mix(a, b, across), mix(c, d, across))
      unchanged = image.height == height and image.width == width
      return a if unchanged else mean if halved else mix(upper, lower, down)

  def cubic_weights(image, t):
      a = -0.75  # Keys' kernel
      before = ((a * (t + 1) - 5 * a) * (t + 1) + 8 * a) * (t + 1) - 4 * a
      first, second = [((a + 2) * u - (a + 3)) * u * u + 1 for u in (t, 1 - t)]
      weights = [before, first, second, 1 - before - first - second]
      return round(2048 * weights) if image.dtype == "uint8" else weights

  def cubic(image, y, x, height, width):
      row, down = split(centre(y, image.height, height))
      column, across = split(centre(x, image.width, width))
      taps = [[image[row + dy, column + dx] for dx in range(-1, 3)] for dy in range(-1, 3)]
      rows = [sum(line * cubic_weights(image, across)) for line in taps]
      if image.dtype == "uint8":  # whose weights have 11 bits
          return sum((rows * (cubic_weights(image, down) * 2.0**-22))[::-1])
      if not image.is_float:
          return sum((rows * cubic_weights(image, down))[::-1])

      # Near the sides OpenCV starts each sum from +0. Adding -0 changes nothing.
      start = -0.0 if 1 <= column < image.width - 2 else 0.0
      terms = (start + rows) * cubic_weights(image, down)
      blend = sum(terms[::-1]) if is_vectorised(x, width, image.channels) else sum(terms)
      return taps[1][1] if image.height == height and image.width == width else blend

  if interpolation == "nearest":
      out = nearest(src, y, x, height, width)
  elif interpolation == "linear":
      out = linear(src, y, x, height, width)
  else:
      out = cubic(src, y, x, height, width)

oracle:
  call: |
    cv2.resize(src, (width, height), interpolation=
      {linear: cv2.INTER_LINEAR, nearest: cv2.INTER_NEAREST, cubic: cv2.INTER_CUBIC}[interpolation])
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  note: |
    That is with IPP off. A stock OpenCV on x86-64 has it on, and gives the same `nearest`, and the same `linear` of uint8.
    On 1080p noise resized to 700x1300, it differs in 5% of `cubic` uint8 values, by 1; in 22 to 44% of 16-bit values, by up
    to 6; and in the last bits of nearly all floats.
  tolerance:
    abs: 1
    dtypes: [uint8, uint16, int16]
    options: {interpolation: cubic}
    reason: OpenCV rounds the last few values of a row differently from the rest.

examples:
  - {src: [[[0], [100]]], height: 1, width: 4, out: [[[0], [25], [75], [100]]]}
  - src: [[[0], [0], [255], [255]]]
    height: 1
    width: 8
    interpolation: cubic
    out: [[[0], [0], [0], [58], [197], [255], [255], [255]]]

bench:
  - args: {height: 720, width: 1280}
  - {height: 720, width: 1280, args: {height: 1080, width: 1920}}
