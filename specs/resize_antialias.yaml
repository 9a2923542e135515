opspec: 1
name: ResizeAntialias
summary: Resize with a filter that widens as the image shrinks, so that every input pixel counts.
description: |
  Pick this over Resize to shrink by more than about 2x, or to feed a model that was trained on images resized by
  Pillow. Resize matches OpenCV and is faster, but reads only the few pixels nearest to each sample, so fine detail
  aliases: `[240, 0, 0, 0]` at width 1 is 0 there and 50 here.

  The image is resized across and then down, and is rounded to its dtype in between. One call to Pillow may go down
  first when the height shrinks the most, which rounds differently. Channels are independent, so premultiply alpha
  first if you need that.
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

      def window(position):
          return range(first(position), min(trunc(centre(position) + radius + 0.5), size))

      def raw_weight(at, position):
          return kernel((at - centre(position) + 0.5) * (1 / stretch))

      # A window ends at the image's edge, so each has a sum of its own to divide by.
      @table(new_size)
      def raw_sum(position):
          return sum(raw_weight(at, position) for at in window(position))

      @table(min(2 * ceil(radius) + 1, size), new_size)
      def weights(tap, position):
          weight = raw_weight(first(position) + tap, position) / raw_sum[position]
          if src.dtype == "uint8":
              return clamp(round_away(weight * (1 << bits)), -1 << bits, 2 << bits)
          return weight

      def resample(pixel_at, position):
          value = 0
          for at in window(position):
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

  @table(src.height, width)
  def first_pass(row, column):
      def in_row(at):
          return src[row, at]

      return across(in_row, column)

  def in_column(at):
      return first_pass[at, x]

  out = down(in_column, y)

oracle:
  cites: PIL.Image.Image.resize
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.resize

examples:
  - {src: [[[240], [0], [0], [0]]], height: 1, width: 1, out: [[[50]]]}
  - {src: [[[0], [100]]], height: 1, width: 4, out: [[[0], [25], [75], [100]]]}

bench:
  - {args: {height: 256, width: 455}}
