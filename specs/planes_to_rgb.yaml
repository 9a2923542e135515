opspec: 1
name: PlanesToRgb
summary: Convert a decoder's separate luma and chroma planes to RGB.
description: |
  The planes are those of NV12 in uint8, or of P010 in uint16, which gives uint16 RGB. Either may be a pitched view.
  The arithmetic is that of YuvToRgb.
since: 0.2.0
family: Video

support:
  dtypes: [uint8, uint16]
  channels: [1]

inputs:
  luma: {doc: The Y plane.}
  chroma: {channels: 2, size: any, doc: "U and V, at half the height and width, rounded up."}

options:
  matrix:
    doc: The standard of the encoding. HD video is usually `bt709`, and HDR `bt2020`.
    values: [bt601, bt709, bt2020]
    default: bt601
  range:
    doc: "`limited` has Y from 16 to 235, as most video does; `full` has 0 to 255, as JPEG does."
    values: [limited, full]
    default: limited

requires:
  - chroma.height == (luma.height + 1) // 2
  - chroma.width == (luma.width + 1) // 2

output: {channels: 3}

use: [YuvToRgb]

semantics: |
  out = decoded([luma[0], *chroma[y // 2, x // 2]], matrix, range, luma.dtype == "uint16")

oracle:
  call: cv2.cvtColorTwoPlane(luma, chroma, cv2.COLOR_YUV2RGB_NV12)
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html
  reference: references/planes_to_rgb.py
  domain:
    where: >-
      matrix == "bt601" and range == "limited" and luma.dtype == "uint8" and luma.height % 2 == 0 and luma.width % 2 == 0
    reason: OpenCV decodes no other kind, and no odd size. The reference inverts the standards' own encodings.

examples:
  - luma: [[[16], [235]], [[126], [0]]]
    chroma: [[[128, 128]]]
    out: [[[0, 0, 0], [255, 255, 255]], [[128, 128, 128], [0, 0, 0]]]
