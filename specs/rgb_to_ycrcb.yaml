opspec: 1
name: RgbToYcrcb
summary: Convert RGB to full-range BT.601 luma and chroma.
description: |
  The channels come out as Y, Cr, Cb, which is OpenCV's order. Grey has a chroma of 128, or 32768 in uint16. A fourth
  channel is dropped.
since: 0.1.0
family: Colour
alpha: aside

support:
  dtypes: [uint8, uint16]
  channels: [3, 4]

output: {channels: 3}

semantics: |
  def descale(value):  # Coefficients have 14 fractional bits.
      return (value + (1 << 13)) >> 14

  red, green, blue = src[:3]
  neutral = (src.max + 1) // 2
  luma = descale(4899 * red + 9617 * green + 1868 * blue)  # 0.299, 0.587, 0.114
  cr = neutral + descale(11682 * (red - luma))  # 0.713
  cb = neutral + descale(9241 * (blue - luma))  # 0.564
  out = [luma, cr, cb]

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_RGB2YCrCb)
  url: https://docs.opencv.org/4.x/de/d25/imgproc_color_conversions.html

examples:
  - {src: [[[90, 90, 90], [255, 0, 0]]], out: [[[90, 128, 128], [76, 255, 85]]]}
