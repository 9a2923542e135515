opspec: 1
name: Nv12ToRgb
summary: Convert an NV12 video frame to RGB.
description: |
  An H by W frame is one single-channel array of `3 * H / 2` rows, as in OpenCV: H rows of Y, then `H / 2` rows of
  alternating U and V. Each U, V pair colours 2x2 pixels.

  The defaults give the bytes of `cv2.cvtColor` with `COLOR_YUV2RGB_NV12`. The other choices follow the ITU-R formulas,
  with coefficients rounded to 20 binary places.
since: 0.1.0
family: Video

support:
  dtypes: [uint8]
  channels: [1]

options:
  matrix:
    doc: The standard that the frame was encoded to. HD video is usually `bt709`.
    values: [bt601, bt709]
    default: bt601
  range:
    doc: "`limited` has Y from 16 to 235, as most video does; `full` has 0 to 255, as JPEG does."
    values: [limited, full]
    default: limited

requires:
  - src.height % 3 == 0
  - src.width % 2 == 0

output:
  channels: 3
  height: src.height // 3 * 2

semantics: |
  luma = src[0]
  row, column = out.height + y // 2, x - x % 2
  u, v = src[row, column][0] - 128, src[row, column + 1][0] - 128

  if matrix == "bt601" and range == "limited":
      # OpenCV has three decimals of each coefficient, and takes any Y below 16 as 16.
      luma = max(luma - 16, 0)
      gain, red_v, green_u, green_v, blue_u = 1220542, 1673527, -409993, -852492, 2116026
  else:
      kr, kb = (0.299, 0.114) if matrix == "bt601" else (0.2126, 0.0722)
      kg = 1 - kr - kb
      black, luma_span, chroma_span = (16, 219, 224) if range == "limited" else (0, 255, 255)
      luma -= black
      gain = round(2**20 * 255 / luma_span)
      chroma = 2 * [1 - kr, -(1 - kb) * kb / kg, -(1 - kr) * kr / kg, 1 - kb]
      red_v, green_u, green_v, blue_u = round(2**20 * 255 / chroma_span * chroma)

  # Four pixels share the colour term, so it carries the rounding.
  colour = [red_v * v, green_u * u + green_v * v, blue_u * u] + 2**19
  out = (gain * luma + colour) >> 20

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_YUV2RGB_NV12)
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html
  reference: references/nv12_to_rgb.py
  domain:
    where: matrix == "bt601" and range == "limited"
    reason: OpenCV decodes no other kind of NV12. The reference inverts the standards' own encodings.

examples:
  - src: [[[16], [235]], [[126], [0]], [[128], [128]]]
    out: [[[0, 0, 0], [255, 255, 255]], [[128, 128, 128], [0, 0, 0]]]
  - src: [[[16], [235]], [[126], [0]], [[128], [128]]]
    range: full
    out: [[[16, 16, 16], [235, 235, 235]], [[126, 126, 126], [0, 0, 0]]]

bench:
  - {height: 1620, width: 1920}
