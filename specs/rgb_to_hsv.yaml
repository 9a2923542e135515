opspec: 1
name: RgbToHsv
summary: Convert RGB to hue, saturation and value.
description: |
  As in OpenCV, hue counts steps of two degrees, from 0 to 179, and the other two run from 0 to 255. Grey has a hue
  of 0. A fourth channel is dropped.
since: 0.1.0
family: Colour
alpha: aside

support:
  dtypes: [uint8]
  channels: [3, 4]

output: {channels: 3}

semantics: |
  # OpenCV divides by multiplying with a reciprocal of 12 fractional bits. Dividing by 0 gives 0.
  def divide(numerator, denominator, scale):
      reciprocals = [0, *[round(scale * 4096 / n) for n in range(1, 256)]]
      return (numerator * reciprocals[denominator] + 2048) >> 12

  red, green, blue = src[:3]
  value = max(red, green, blue)
  chroma = value - min(red, green, blue)

  # The way round the colour wheel from red, where each sixth of a turn is `chroma` long.
  near_red, near_green, near_blue = green - blue, blue - red + 2 * chroma, red - green + 4 * chroma
  arc = near_red if value == red else near_green if value == green else near_blue

  hue = divide(arc, chroma, 30)
  saturation = divide(chroma, value, 255)
  out = [hue + 180 if hue < 0 else hue, saturation, value]

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_RGB2HSV)
  url: https://docs.opencv.org/4.x/de/d25/imgproc_color_conversions.html

examples:
  - src: [[[255, 0, 0], [0, 200, 0], [100, 40, 100], [90, 90, 90]]]
    out: [[[0, 255, 255], [60, 255, 200], [150, 153, 100], [0, 0, 90]]]
