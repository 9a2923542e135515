opspec: 1
name: HsvToRgb
summary: Convert hue, saturation and value to RGB.
description: |
  As in OpenCV, hue counts steps of two degrees, and goes round again from 180. The result is rounded to nearest.
  OpenCV rounds only the last pixels of each row and truncates the others, so it is often 1 lower.
since: 0.2.0
family: Colour
alpha: aside

support:
  dtypes: [uint8]
  channels: [3]

use: [AdjustHue]

semantics: |
  hue, (s, v) = src[0] * f32(6 / 180), src[1:] * f32(1 / 255)
  f = fraction(hue)
  out = by_sector(floor(hue) % 6, v, v * (1 - s), v * fma(-s, f, 1), v * fma(-s, 1 - f, 1)) * 255

oracle:
  call: numpy.reshape(cv2.cvtColor(numpy.reshape(src, (-1, 1, 3)), cv2.COLOR_HSV2RGB), (src.height, src.width, 3))
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html
  note: In rows of one pixel, OpenCV rounds every value.

examples:
  - {src: [[[0, 255, 255], [60, 255, 200], [0, 0, 90]]], out: [[[255, 0, 0], [0, 200, 0], [90, 90, 90]]]}
