opspec: 1
name: ResizeAntialias
summary: Resize with a filter that widens as the image shrinks, so that every input pixel counts.
description: |
  Pick this over Resize to shrink by more than about 2x, or to feed a model that was trained on images resized by
  Pillow. Resize matches OpenCV and is faster, but reads only the few pixels nearest to each sample, so fine detail
  aliases: `[240, 0, 0, 0]` at width 1 is 0 there and 50 here.

  The image is resized along one axis and then the other, and is rounded to its dtype in between. As in Pillow 13, that
  is across first, unless the height shrinks by more than twice as many pixels as the width does. Channels are
  independent, so premultiply alpha first if you need that.
since: 0.1.0

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

options:
  interpolation:
    doc: Pillow's `BILINEAR` or `BICUBIC` filter.
    values: [linear, cubic]
    default: linear

params:
  height: {type: int, min: 1, doc: The output's height.}
  width: {type: int, min: 1, doc: The output's width.}

output: {height: height, width: width}

semantics: |
  bits = 22  # uint8 takes fixed-point weights; the other dtypes are summed in double

  def kernel(distance):
      t = abs(distance)
      if interpolation == "linear":
          return max(1 - t, 0)
      if t < 1:
          return (1.5 * t - 2.5) * t * t + 1
      return (((t - 5) * t + 8) * t - 4) * -0.5 if t < 2 else 0

  def round_away(value):
      return trunc(value + (-0.5 if value < 0 else 0.5))

  def resampler(size, new_size):
      scale = f64(size) / new_size
      stretch = max(scale, 1)
      radius = stretch * (1 if interpolation == "linear" else 2)

      def centre(position):
          return (f64(position) + 0.5) * scale

      def first(position):
          return max(trunc(centre(position) - radius + 0.5), 0)

      def end(position):
          return min(trunc(centre(position) + radius + 0.5), size)

      def raw_weight(at, position):
          return kernel((at - centre(position) + 0.5) * (1 / stretch))

      # A window ends at the image's edge, so each has a sum of its own to divide by.
      @table(new_size)
      def raw_sum(position):
          return sum(raw_weight(at, position) for at in range(first(position), end(position)))

      @table(min(2 * ceil(radius) + 1, size), new_size)
      def weights(tap, position):
          weight = raw_weight(first(position) + tap, position) / raw_sum[position]
          if src.dtype == "uint8":
              return clamp(round_away(weight * (1 << bits)), -1 << bits, 2 << bits)
          return weight

      def resample(pixel_at, position, is_wanted):
          value = 0
          for at in range(first(position), end(position) if is_wanted else 0):
              value += weights[at - first(position), position] * pixel_at(at)
          if src.dtype == "uint8":
              return clamp((value + (1 << (bits - 1))) >> bits, 0, 255)
          if src.is_float:
              # An axis that keeps its size is copied, since 0 times an infinite neighbour would be NaN.
              return pixel_at(position) if new_size == size else f32(value)
          return clamp(round_away(value), -32768 if src.dtype == "int16" else 0, src.max)

      return resample

  across = resampler(src.width, width)
  down = resampler(src.height, height)

  down_first = src.height - height > max(2 * (src.width - width), 0)

  @table(1 if down_first else src.height, 1 if down_first else width)
  def resized_across(row, column):
      def pixel_at(at):
          return src[row, at]
      return across(pixel_at, column, not down_first)

  @table(height if down_first else 1, src.width if down_first else 1)
  def resized_down(row, column):
      def pixel_at(at):
          return src[at, column]
      return down(pixel_at, row, down_first)

  def in_row(at):
      return resized_down[y, at]

  def in_column(at):
      return resized_across[at, x]

  out = across(in_row, x, down_first) if down_first else down(in_column, y, not down_first)

oracle:
  call: |
    PIL.Image.Image.resize(src, (width, height),
      {linear: PIL.Image.Resampling.BILINEAR, cubic: PIL.Image.Resampling.BICUBIC}[interpolation])
  per_channel: true  # Pillow would take a fourth channel for alpha
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.resize
  reference: references/resize_antialias.py
  domain:
    where: interpolation == "linear" or src.dtype in ("uint8", "float32")
    reason: Pillow has no mode that saturates the cubic filter's overshoot to 16 bits between its passes.

examples:
  - {src: [[[0], [0]], [[0], [0]], [[0], [0]], [[0], [100]]], height: 1, width: 1, out: [[[11]]]}
  - {src: [[[240], [0], [0], [0]]], height: 1, width: 1, out: [[[50]]]}
  - {src: [[[0], [100]]], height: 1, width: 4, out: [[[0], [25], [75], [100]]]}

bench:
  - {args: {height: 256, width: 455}}
