opspec: 1
name: RgbToYuv
summary: Convert RGB to a YUV video frame.
description: |
  The shapes are OpenCV's. A 4:2:0 frame is one channel of `3 * H / 2` rows, and `yuyv` and `uyvy` are two channels of
  H rows. `p010` is `nv12` in the top 10 bits of uint16, and goes with uint16 RGB.

  As in OpenCV, 4:2:0 takes the chroma of the top left pixel of each four, and 4:2:2 the mean of two. The defaults
  give OpenCV's values; the other choices follow the ITU-R formulas. A fourth channel is dropped.
since: 0.2.0
family: Video

support:
  dtypes: [uint8, uint16]
  channels: [3, 4]
  only: {dtypes: uint16, options: {format: p010}}

options:
  format:
    doc: How the frame's bytes are laid out.
    values: [nv12, nv21, i420, yv12, yuyv, uyvy, p010]
    default: nv12
  matrix:
    doc: The standard of the encoding. HD video is usually `bt709`, and HDR `bt2020`.
    values: [bt601, bt709, bt2020]
    default: bt601
  range:
    doc: "`limited` has Y from 16 to 235, as most video does; `full` has 0 to 255, as JPEG does."
    values: [limited, full]
    default: limited

requires:
  - (format == "p010") == (src.dtype == "uint16")
  - src.width % 2 == 0 and (format in ("yuyv", "uyvy") or src.height % 2 == 0)

output:
  channels: '2 if format in ("yuyv", "uyvy") else 1'
  height: src.height if format in ("yuyv", "uyvy") else src.height // 2 * 3

use: [YuvToRgb]

semantics: |
  is_deep, is_packed = format == "p010", out.channels == 2
  black, luma_span, chroma_span, zero = levels(range, is_deep)
  if matrix != "bt601" or range != "limited" or is_deep:
      luma, bits = luma_weights(matrix), 28 if is_deep else 20
      rows = [luma, ([0, 0, 1] - luma) / (2 - 2 * luma[2]), ([1, 0, 0] - luma) / (2 - 2 * luma[0])]
      weights = round(rows * [luma_span, chroma_span / out.channels, chroma_span / out.channels] / src.max * 2**bits)
  elif is_packed:
      weights, bits = [[4211, 8258, 1606], [-1212, -2384, 3596], [3596, -3015, -582]], 14
  else:
      weights, bits = [[269484, 528482, 102760], [-155188, -305135, 460324], [460324, -385875, -74448]], 20

  def code(pixel, own, offset):
      value = (sum(own * pixel[:3]) + (offset << bits) + (1 << (bits - 1))) >> bits
      return (min(value, 1023) if range == "full" else value) << 6 if is_deep else value

  if is_packed:
      pair = src[y, x - x % 2] + src[y, x - x % 2 + 1]
      both = [code(src, weights[0], black), code(pair, weights[1 + x % 2], zero)]
      out = both[:: -1 if format == "uyvy" else 1]
  else:
      below, half = y - src.height, src.width // 2
      if format in ("i420", "yv12"):
          # A row of the array holds two rows of a chroma plane.
          line, column = [2 * below, 2 * x] if x < half else [2 * below + 1, 2 * (x - half)]
          is_second = line >= src.height // 2
          row = 2 * (line - is_second * (src.height // 2))
      else:
          is_second, row, column = x % 2 == 1, 2 * below, x - x % 2
      is_v = is_second != (format in ("nv21", "yv12"))
      if below < 0:
          row, column, own, offset = y, x, weights[0], black
      else:
          own, offset = weights[2] if is_v else weights[1], zero
      out = code(src[row, column], own, offset)

oracle:
  call: |
    cv2.cvtColor(src, {i420: cv2.COLOR_RGB2YUV_I420, yv12: cv2.COLOR_RGB2YUV_YV12, yuyv: cv2.COLOR_RGB2YUV_YUYV,
      uyvy: cv2.COLOR_RGB2YUV_UYVY}[format])
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html
  reference: references/rgb_to_yuv.py
  domain:
    where: matrix == "bt601" and range == "limited" and format not in ("nv12", "nv21", "p010")
    reason: OpenCV encodes no other kind. The reference interleaves its planes, or applies the standards' formulas.

examples:
  - src: [[[255, 0, 0], [255, 255, 255]], [[0, 0, 0], [128, 128, 128]]]
    out: [[[82], [235]], [[16], [126]], [[90], [240]]]
