opspec: 1
name: Resize
summary: Scale an image to a given size, as OpenCV does.
description: |
  `linear` and `nearest` give the bytes of `cv2.resize`, so pick Resize for a model that was trained on OpenCV's output.

  But for `area`, it reads only a few pixels however far it shrinks, and skips the rest: the row `[240, 0, 0, 0]`
  shrinks to `[0]`. Pick ResizeAntialias, which gives `[50]`, to shrink to less than half without aliasing, or for a
  model that was trained with Pillow or TorchVision.

  The last bits of float32 results are those of OpenCV's x86-64 build with IPP turned off.
since: 0.1.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any
  only: {dtypes: [int8, int32, float16, bfloat16, bool, int64], options: {interpolation: [nearest, nearest_exact]}}

options:
  interpolation:
    doc: >-
      `linear` blends 2x2 pixels, `cubic` 4x4 and `lanczos` 8x8. `area` averages what a pixel covers. `nearest` copies
      the one at a pixel's corner, and `nearest_exact` the one at its centre, as Pillow does; these two suit masks.
    values: [linear, nearest, cubic, area, nearest_exact, lanczos]
    default: linear
  compat:
    doc: "`torchvision` gives the bits of its v2 transforms on tensors, with `antialias=False`. It blends only uint8."
    values: [opencv, torchvision]
    default: opencv

params:
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}

requires:
  - >-
    compat == "opencv" or interpolation in ("nearest", "nearest_exact")
    or interpolation in ("linear", "cubic") and src.dtype == "uint8" and channels <= 4

output: {height: height, width: width}

use: [ResizeAntialias]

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
      # At exactly half the size OpenCV averages the four pixels, which only changes the rounding.
      halved = image.height == 2 * height and image.width == 2 * width
      unchanged = image.height == height and image.width == width
      return blend_four(image, x, width, row, down, column, across, halved, unchanged)

  def blend_four(image, x, width, row, down, column, across, halved, unchanged):
      a, b = image[row, column], image[row, column + 1]
      c, d = image[row + 1, column], image[row + 1, column + 1]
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

  def running_places(starts, steps, length):
      """For each of two axes, the pixels under a position that grows by adding: a product would round differently."""
      def advanced(position, axis, count):
          for _ in range(count):
              position += steps[axis]
          return position

      @recurrence(2, (length + 63) // 64, start=f64(0))
      def every_64th(axis, block, before):
          return starts[axis] if block == 0 else advanced(before, axis, 64)

      @table(2, length)
      def places(axis, index):
          position = advanced(every_64th[axis, index // 64], axis, index % 64)
          return floor(position)

      return places

  def lanczos_weights(image, source, target):
      @table(target)
      def weights(index):
          t = split(centre(index, source, target))[1]
          angle, half = -f64(t + 3) * pi * 0.25, sqrt(0.5)
          turns = [[1, 0], [-half, -half], [0, 1], [half, -half], [-1, 0], [half, half], [0, -1], [-half, half]]

          def raw(tap):
              distance = t + 3 - tap
              wave = turns[tap][0] * sin(angle) + turns[tap][1] * cos(angle)
              own = -f64(distance) * pi * 0.25
              return f32(wave / (own * own)) if abs(distance) >= 1e-6 else 1e30

          raws = [raw(tap) for tap in range(8)]
          shares = raws * (1 / sum(raws))
          return clamp(round(2048 * shares), -4096, 4096) if image.dtype == "uint8" else shares

      return weights

  def lanczos(image, y, x, height, width):
      row, column = split(centre(y, image.height, height))[0], split(centre(x, image.width, width))[0]
      across, down = lanczos_weights(image, image.width, width), lanczos_weights(image, image.height, height)

      @table(image.height, width)
      def rows(at, index):
          first = split(centre(index, image.width, width))[0] - 3
          value = sum([image[at, first + tap] for tap in range(8)] * across[index])
          return value + (-0.0 if 0 <= first < image.width - 7 else 0.0) if image.is_float else value

      terms = [rows[row - 3 + tap, x] for tap in range(8)] * down[y]
      if image.dtype == "uint8":
          return (sum(terms) + 2**21) >> 22
      if not image.is_float:
          return sum(terms[::-1])
      blend = sum(terms[::-1]) if is_vectorised(x, width, image.channels) else sum(terms)
      return image[y, x] if image.height == height and image.width == width else blend

  def cells(source, target):
      """The weighted sum of the pixels that an index covers: whole ones, and a part of one at either end."""
      scale = step(source, target)

      def cover(index):
          start = index * scale
          end = min(floor(start + scale), source - 1)
          first = min(ceil(start), end)
          return [first, end], [first - start, start + scale - end]

      def taps(index):
          (first, end), (before, after) = cover(index)
          return [max(first - (before > 1e-3), 0), end + (after > 1e-3)]

      @table(min(ceil(scale) + 2, source), target)
      def weights(tap, index):
          (first, end), (before, after) = cover(index)
          at, span = taps(index)[0] + tap, min(scale, source - index * scale)
          return f32((before if at < first else 1 if at < end else min(after, 1, span)) / span)

      def weighted(pixel_at, index):
          first, end = taps(index)
          value = 0.0
          for at in range(first, end):
              value += pixel_at(at) * weights[at - first, index]
          return value

      return weighted

  def area(image, y, x, height, width):
      tall, wide = step(image.height, height), step(image.width, width)
      shrinks = tall >= 1 and wide >= 1
      is_whole = shrinks and abs(tall - round(tall)) < 2**-52 and abs(wide - round(wide)) < 2**-52
      rows, columns = clamp([round(tall), round(wide)], 1, 2**15) if is_whole else [0, 0]
      count = rows * columns

      def in_block(number):
          return image[y * rows + number // max(columns, 1), x * columns + number % max(columns, 1)]

      if image.dtype == "uint8":
          left = min(x * columns, image.width)
          block = f32(sum(sum(image[y * rows + dy, at] for at in range(left, min(left + columns, image.width))) for dy in range(rows)))
      else:
          block = 0.0 + sum(sum(f32(in_block(4 * group + n)) for n in range(4)) for group in range(count // 4))
          for number in range(count // 4 * 4, count):
              block += in_block(number)
      mean = block * (1 / f32(count))

      across, down = cells(image.width, width), cells(image.height, height)

      def resized_across(row):
          def pixel_at(at):
              return image[row, at]
          return across(pixel_at, x)

      def overlap(index, source, target):
          first = floor(index * step(source, target))
          share = f32(index + 1 - (first + 1) * (f64(target) / source))
          return min(first, 2**31 - 3), 0 if share <= 0 else share - floor(share)

      (row, low), (column, right) = overlap(y, image.height, height), overlap(x, image.width, width)
      enlarged = blend_four(image, x, width, row, low, column, 0 if column >= image.width - 1 else right, False, False)
      is_halved = rows == 2 and columns == 2
      halved = blend_four(image, x, width, 2 * y, 0.5, 2 * x, 0.5, True, False)
      covered = halved if is_halved else mean if is_whole else down(resized_across, y)
      return image[y, x] if count == 1 else covered if shrinks else enlarged

  def fixed_window(source, target):
      """torch's taps without antialiasing. Those outside the image join the one at its edge."""
      def taps(position):
          at = f64(source) / target * (f64(position) + 0.5) - 0.5
          at = max(at, 0) if interpolation == "linear" else at
          return [min(floor(at), source - 1) + offset for offset in offsets], at - min(floor(at), source - 1)

      def first(position):
          return max(taps(position)[0][0], 0)

      def end(position):
          return min(taps(position)[0][-1], source - 1) + 1

      def raw_weight(wanted, position):
          places, t = taps(position)
          distances = abs(offsets - t)
          near, far = (1.25 * distances - 2.25) * distances * distances + 1, ((-0.75 * distances + 3.75) * distances - 6) * distances + 3
          weights = 1 - distances if interpolation == "linear" else [far[0], near[1], near[2], far[3]]
          return sum(weights if clamp(places, 0, source - 1) == wanted else 0)

      return [first, end, raw_weight, len(offsets)]

  def torch_index(index, source, target):
      scale = f32(source) / target
      if interpolation == "nearest":
          return floor(index * scale)
      if height + width <= 128:
          return floor(f32((f64(index) + 0.5) * scale))
      return floor(max(fma(index + 0.5, scale, -0.5), 0) + 0.5)

  offsets = [0, 1] if interpolation == "linear" else [-1, 0, 1, 2]
  if compat == "torchvision" and interpolation in ("linear", "cubic") and src.dtype == "uint8":
      windows = [fixed_window(src.width, width), fixed_window(src.height, height)]
      out = across_then_down(src, y, x, height, width, windows, False, True)
  elif compat == "torchvision":
      out = src[torch_index(y, src.height, height), torch_index(x, src.width, width)]
  elif interpolation == "nearest":
      out = nearest(src, y, x, height, width)
  elif interpolation == "nearest_exact":
      steps = f64([src.height, src.width]) / [height, width]
      places = running_places(steps * 0.5, steps, max(height, width))
      out = src[places[0, y], places[1, x]]
  elif interpolation == "linear":
      out = linear(src, y, x, height, width)
  elif interpolation == "cubic":
      out = cubic(src, y, x, height, width)
  elif interpolation == "area":
      out = area(src, y, x, height, width)
  else:
      out = lanczos(src, y, x, height, width)

oracle:
  call: |
    {opencv: cv2.resize(src, (width, height), interpolation=
       {linear: cv2.INTER_LINEAR, nearest: cv2.INTER_NEAREST, cubic: cv2.INTER_CUBIC, area: cv2.INTER_AREA,
        nearest_exact: cv2.INTER_NEAREST_EXACT, lanczos: cv2.INTER_LANCZOS4}[interpolation]),
     torchvision: torchvision.transforms.v2.functional.resize(src, [height, width], antialias=False,
       interpolation=torchvision.transforms.InterpolationMode(
         {linear: "bilinear", cubic: "bicubic", nearest: "nearest", nearest_exact: "nearest-exact"}[interpolation]))
    }[compat]
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  note: |
    That is with IPP off. A stock OpenCV on x86-64 has it on, and gives the same `nearest`, and the same `linear` of uint8.
    On 1080p noise resized to 700x1300, it differs in 5% of `cubic` uint8 values, by 1; in 22 to 44% of 16-bit values, by up
    to 6; and in the last bits of nearly all floats.
  tolerance:
    - abs: 1
      dtypes: [uint8, uint16, int16]
      options: {interpolation: cubic, compat: opencv}
      reason: OpenCV rounds the last few values of a row differently from the rest.
    - abs: 1
      dtypes: [uint16, int16]
      options: {interpolation: lanczos}
      reason: Likewise.

examples:
  - {src: [[[0], [100]]], height: 1, width: 4, out: [[[0], [25], [75], [100]]]}
  - src: [[[0], [0], [255], [255]]]
    height: 1
    width: 8
    interpolation: cubic
    out: [[[0], [0], [0], [58], [197], [255], [255], [255]]]
  # One centre lies a rounding error before the pixel's.
  - {src: [[7]], height: 1, width: 49, interpolation: lanczos, out: [[7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7]]}

bench:
  - args: {height: 720, width: 1280}
  - {height: 720, width: 1280, args: {height: 1080, width: 1920}}
