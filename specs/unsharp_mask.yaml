opspec: 1
name: UnsharpMask
summary: Sharpen by adding back what a blur removes.
description: |
  As in Pillow, the blur is three box filters along each axis, which come close to a Gaussian.
since: 0.2.0
family: Filters
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

params:
  radius: {type: float, min: 0, max: 16, default: 2, doc: The blur's standard deviation.}
  percent: {type: int, min: 0, max: 1000, default: 150, doc: How much of the difference to add.}
  threshold: {type: int, min: 0, max: 255, default: 3, doc: Differences up to this are left alone.}

semantics: |
  variance = radius * radius / 3
  whole = f32(floor((f64(f32(sqrt(12 * f64(variance) + 1))) - 1) / 2))
  part = (2 * whole + 1) * (whole * (whole + 1) - 3 * variance) / (6 * (variance - (whole + 1) * (whole + 1)))
  reach = clamp(trunc(whole + part), 0, 16)
  inner = clamp(trunc(2**24 / ((whole + part) * 2 + 1)), 0, 2**24)
  outer = clamp((2**24 - (2 * reach + 1) * inner) // 2, 0, 2**23)

  def boxed(image, down, across):
      @table(src.height, src.width)
      def blurred(row, column):
          def at(offset):
              return image[row + down * offset, column + across * offset]

          window = sum(at(offset) for offset in range(-reach, reach + 1))
          return min((window * inner + (at(-reach - 1) + at(reach + 1)) * outer + 2**23) >> 24, 255)

      return blurred

  blur = src
  for down in (0, 0, 0, 1, 1, 1):
      blur = boxed(blur, down, 1 - down)

  difference = src - blur[y, x]
  boost = abs(difference) * percent // 100
  out = src if abs(difference) <= threshold else src + boost if difference > 0 else src - boost

oracle:
  call: PIL.Image.Image.filter(src, PIL.ImageFilter.UnsharpMask(radius, percent, threshold))
  url: https://pillow.readthedocs.io/en/stable/reference/ImageFilter.html#PIL.ImageFilter.UnsharpMask

examples:
  - {src: [[[100], [100], [150], [150]]], radius: 1, out: [[[100], [79], [172], [150]]]}
