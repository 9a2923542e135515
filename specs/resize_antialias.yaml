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
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

options:
  interpolation:
    doc: Pillow's filter. `linear` and `cubic` are its `BILINEAR` and `BICUBIC`.
    values: [linear, cubic, box, hamming, lanczos]
    default: linear
  compat:
    doc: >-
      Whose bits to give. On tensors, torchvision's v2 transforms take 16-bit weights for uint8, and its classic ones
      go through float32. Both go across first.
    values: [pillow, torchvision, torchvision_v1]
    default: pillow

params:
  height: {type: int, min: 1, doc: The output's height.}
  width: {type: int, min: 1, doc: The output's width.}

requires:
  - compat == "pillow" or src.dtype in ("uint8", "float32")
  - >-
    compat == "pillow" or interpolation in ("linear", "cubic")
    or interpolation == "lanczos" and compat == "torchvision" and src.dtype == "uint8"

output: {height: height, width: width}

semantics: |
  bits = 22  # uint8 takes fixed-point weights; the other dtypes are summed in double

  def sinc(t):
      return 1 if t == 0 else sin(t * pi) / (t * pi)

  def filter_weight(distance, interpolation):
      t = abs(distance)
      if interpolation == "linear":
          return max(1 - t, 0)
      if interpolation == "box":
          return f64(-0.5 < distance <= 0.5)
      if interpolation == "hamming":
          return 1 if t == 0 else sinc(t) * (f32(0.54) + f32(0.46) * cos(t * pi)) if t < 1 else 0
      if interpolation == "lanczos":
          return sinc(t) * sinc(t / 3) if -3 <= distance < 3 else 0
      if t < 1:
          return (1.5 * t - 2.5) * t * t + 1
      return (((t - 5) * t + 8) * t - 4) * -0.5 if t < 2 else 0

  def kernel(distance):
      return filter_weight(distance, interpolation)

  def round_away(value):
      return trunc(value + (-0.5 if value < 0 else 0.5))

  def window(size, new_size, interpolation):
      """For a position, its first tap and the end of its taps, and each one's weight before they are made to sum to 1."""
      scale = f64(size) / new_size
      stretch = max(scale, 1)
      support = 0.5 if interpolation == "box" else 2 if interpolation == "cubic" else 3 if interpolation == "lanczos" else 1
      radius = stretch * support

      def centre(position):
          return (f64(position) + 0.5) * scale

      def first(position):
          return max(trunc(centre(position) - radius + 0.5), 0)

      def end(position):
          return min(trunc(centre(position) + radius + 0.5), size)

      def raw_weight(at, position):
          return filter_weight((at - centre(position) + 0.5) * (1 / stretch), interpolation)

      return [first, end, raw_weight, min(2 * ceil(radius) + 1, size)]

  def single_window(size, new_size, interpolation):
      """The same in float32."""
      scale = f32(size) / new_size
      stretch = max(scale, 1)
      radius = stretch * (1 if interpolation == "linear" else 2)

      def centre(position):
          return f32(scale * (f64(position) + 0.5))

      def first(position):
          return max(trunc(f64(centre(position) - radius) + 0.5), 0)

      def end(position):
          return min(trunc(f64(centre(position) + radius) + 0.5), size, first(position) + 2 * ceil(radius) + 1)

      def raw_weight(at, position):
          t = abs(f32((f64(at - centre(position)) + 0.5) * f32(1 / f64(stretch))))
          if interpolation == "linear":
              return max(1 - t, 0)
          return fma(fma(1.5, t, -2.5) * t, t, 1) if t < 1 else fma(fma(fma(-0.5, t, 2.5), t, -4), t, 2) if t < 2 else 0

      return [first, end, raw_weight, min(2 * ceil(radius) + 1, size)]

  def across_then_down(image, y, x, height, width, windows, in_floats, is_fixed):
      """torch's two passes, for the windows of the columns and of the rows. A fixed one has few taps, which sum to 1."""
      lengths = [width, height]

      def over_taps(axis, position):
          first, end, raw_weight, _ = windows[axis]
          position = min(position, lengths[axis] - 1)
          taps = range(first(position), end(position))
          raw_sum = 1 if is_fixed else sum(raw_weight(at, position) for at in taps)
          return [raw_sum, max(raw_weight(at, position) for at in taps) / raw_sum]

      @table(max(lengths))
      def sums_and_peaks(position):
          return [*over_taps(0, position), *over_taps(1, position)]

      def precision(peak):
          return sum(0.5 + peak * 2.0**shift < 2**15 for shift in range(1, 23))

      # Each axis takes as many bits as leave its largest weight within 16.
      shifts = [0, 0] if in_floats else minimum(precision(sums_and_peaks[x][1::2]), tile=[1, max(lengths)])

      def resampler(axis, size):
          first, end, raw_weight, most_taps = windows[axis]
          shift = max(shifts[axis], 1)

          @table(most_taps, lengths[axis])
          def weights(tap, position):
              weight = raw_weight(first(position) + tap, position) / sums_and_peaks[position][2 * axis]
              return weight if in_floats else clamp(round_away(weight * (1 << shift)), -2**15, 2**15 - 1)

          def resample(pixel_at, position):
              start = first(position)
              if not in_floats:
                  taps = range(most_taps if is_fixed else end(position) - start)
                  value = sum(weights[tap, position] * pixel_at(start + tap) for tap in taps)
                  return clamp((value + (1 << (shift - 1))) >> shift, 0, 255)
              # torch's loop takes four taps at a time, and fuses only those that are left over.
              count = end(position) - start
              whole = start + 1 + (count - 1) // 4 * 4
              value = weights[0, position] * pixel_at(start)
              for at in range(start + 1, whole):
                  value += weights[at - start, position] * pixel_at(at)
              for at in range(whole, whole + 3):
                  value = fma(weights[at - start, position], pixel_at(at), value) if at < end(position) else value
              return pixel_at(position) if size == lengths[axis] else value

          return resample

      across, down = resampler(0, image.width), resampler(1, image.height)

      def resized_across(row, column):
          def pixel_at(at):
              return image[row, at]
          return across(pixel_at, column)

      if is_fixed:
          def in_column(at):
              return resized_across(at, x)
      else:
          @table(image.height, width)
          def stored(row, column):
              return resized_across(row, column)

          def in_column(at):
              return stored[at, x]

      return down(in_column, y)

  def resampler(size, new_size):
      first, end, raw_weight, most_taps = window(size, new_size, interpolation)

      # A window ends at the image's edge, so each has a sum of its own to divide by.
      @table(new_size)
      def raw_sum(position):
          return sum(raw_weight(at, position) for at in range(first(position), end(position)))

      @table(most_taps, new_size)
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

  if compat == "pillow":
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
  else:
      in_floats = src.is_float or compat == "torchvision_v1"
      sides = [[src.width, width], [src.height, height]]
      windows = [single_window(*each, interpolation) if in_floats else window(*each, interpolation) for each in sides]
      out = across_then_down(src, y, x, height, width, windows, in_floats, False)

oracle:
  call: |
    {pillow: PIL.Image.Image.resize(src, (width, height),
       {linear: PIL.Image.Resampling.BILINEAR, cubic: PIL.Image.Resampling.BICUBIC, box: PIL.Image.Resampling.BOX,
        hamming: PIL.Image.Resampling.HAMMING, lanczos: PIL.Image.Resampling.LANCZOS}[interpolation]),
     torchvision: torchvision.transforms.v2.functional.resize(src, [height, width],
       torchvision.transforms.InterpolationMode({linear: "bilinear", cubic: "bicubic", lanczos: "lanczos"}[interpolation])),
     torchvision_v1: torchvision.transforms.functional.resize(src, [height, width],
       torchvision.transforms.InterpolationMode({linear: "bilinear", cubic: "bicubic"}[interpolation]))}[compat]
  per_channel: true  # Pillow would take a fourth channel for alpha
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.resize
  reference: references/resize_antialias.py
  domain:
    where: >-
      (interpolation not in ("cubic", "lanczos") or src.dtype in ("uint8", "float32"))
      and (compat == "pillow" or width > 1)
    reason: >-
      Pillow has no mode that saturates a filter's overshoot to 16 bits between its passes. torch's float code has a
      fault at a width of 1.

examples:
  - {src: [[[0], [0]], [[0], [0]], [[0], [0]], [[0], [100]]], height: 1, width: 1, out: [[[11]]]}
  - {src: [[[240], [0], [0], [0]]], height: 1, width: 1, out: [[[50]]]}
  - {src: [[[0], [100]]], height: 1, width: 4, out: [[[0], [25], [75], [100]]]}
  # By rounding, one tap of a window lies outside its box.
  - {src: [[0, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100]], height: 1, width: 6, interpolation: box, out: [[5, 25, 40, 55, 75, 95]]}

bench:
  - {args: {height: 256, width: 455}}
