opspec: 1
name: YcrcbToRgb
summary: Convert full-range BT.601 luma and chroma to RGB.
description: |
  The channels go in as Y, Cr, Cb, which is OpenCV's order. Colours outside the RGB cube saturate. For a video
  decoder's frames, use Nv12ToRgb.
since: 0.1.0
family: Colour
alpha: aside

support:
  dtypes: [uint8, uint16]
  channels: [3]

semantics: |
  def descale(value):  # Coefficients have 14 fractional bits.
      return (value + (1 << 13)) >> 14

  neutral = (src.max + 1) // 2
  luma, cr, cb = src - [0, neutral, neutral]
  red = luma + descale(22987 * cr)  # 1.403
  green = luma + descale(-11698 * cr - 5636 * cb)  # -0.714, -0.344
  blue = luma + descale(29049 * cb)  # 1.773
  out = [red, green, blue]

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_YCrCb2RGB)
  url: https://docs.opencv.org/4.x/de/d25/imgproc_color_conversions.html

examples:
  - {src: [[[90, 128, 128], [76, 255, 85]]], out: [[[90, 90, 90], [254, 0, 0]]]}
