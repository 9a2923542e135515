opspec: 1
name: LabToRgb
summary: Convert CIE L*a*b* to sRGB, under D65.
description: |
  As in OpenCV, L runs from 0 to 255, and a and b have 128 added.
since: 0.2.0
family: Colour
alpha: aside

support:
  dtypes: [uint8]
  channels: [3]

semantics: |
  one = 2**14
  lightness, a, b = src

  def lit(level):
      if level <= 20:
          return round([level * one * 180 / (17 * 29**3), one * (16 / 116 + level * 5 / (51 * 29))])
      root = f32(level * 100 * one) / (255 * 116) + f32(16 * one) / 116
      return round([root * root * root / one**2, root])

  @table(256)
  def by_lightness(level):
      return clamp(lit(level), 0, one)

  def cubed(root):
      line = (abs(root) * 108 // 841) * (1 if root > 0 else -1) - one * 16 // 116 * 108 // 841
      return line if root <= 3390 else (max(root, 0) * max(root, 0) >> 14) * root >> 14

  @table(4096)
  def encoded(level):
      share = f64(level) / 4096
      return clamp(round(255 * f32(share * 12.92 if share <= 0.0031308 else 1.055 * share ** (1 / 2.4) - 0.055)), 0, 255)

  luminance, root = by_lightness[lightness]
  from_a, from_b = ((5 * 53687 * a + 128) >> 13) - 128 * one // 500, ((41943 * b + 16) >> 9) - 128 * one // 200 + 1
  xyz = [cubed(root + from_a), luminance, cubed(root - from_b)]
  to_rgb = [[3.240479, -1.53715, -0.498535], [-0.969256, 1.875991, 0.041556], [0.055648, -0.204043, 1.057311]]
  out = [encoded[(sum(round(4096 * row * [0.950456, 1, 1.088754]) * xyz) + 2**13) >> 14] for row in to_rgb]

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_Lab2RGB)
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html

examples:
  - {src: [[[255, 128, 128], [136, 208, 195]]], out: [[[255, 255, 255], [255, 2, 1]]]}
