opspec: 1
name: RgbToLab
summary: Convert sRGB to CIE L*a*b*, under D65.
description: |
  As in OpenCV, L runs from 0 to 255, and a and b have 128 added. A fourth channel is dropped.
since: 0.2.0
family: Colour
alpha: aside

support:
  dtypes: [uint8]
  channels: [3, 4]

output: {channels: 3}

semantics: |
  @table(256)
  def linear(level):
      share = f64(level / 255)
      return round(2040 * f32(share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4))

  @table(2041)
  def root(level):
      share = f32(1 / 2040) * level
      exact = f32(f64(share) ** (1 / 3))
      # OpenCV's own cube root is a little low at one entry.
      return round(2**15 * (fma(share, 841 / 108, 16 / 116) if share < 216 / 24389 else exact)) - (level == 324)

  to_xyz = [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
  weights = round(4096 * to_xyz / [0.950456, 1, 1.088754])
  fx, fy, fz = [root[(sum(row * clamp(linear[src[:3]], 0, 2040)) + 2**11) >> 12] for row in weights]
  fx, fy, fz = clamp([fx, fy, fz], 0, 2**15)
  out = ([296 * fy - 1336934, 500 * (fx - fy) + 2**22, 200 * (fy - fz) + 2**22] + 2**14) >> 15

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_RGB2Lab)
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html

examples:
  - {src: [[[255, 255, 255], [255, 0, 0]]], out: [[[255, 128, 128], [136, 208, 195]]]}
