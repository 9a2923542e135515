opspec: 1
name: YuvToRgb
summary: Convert a YUV video frame to RGB.
description: |
  The shapes are OpenCV's. A 4:2:0 frame is one channel of `3 * H / 2` rows, and `yuyv` and `uyvy` are two channels of
  H rows. `p010` is `nv12` in the top 10 bits of uint16, and goes with uint16 RGB.

  Each U and V colours all the pixels that share it. The defaults give OpenCV's bytes; the other choices follow the
  ITU-R formulas, with coefficients of 20 binary places.
since: 0.2.0
family: Video

support:
  dtypes: [uint8, uint16]
  channels: [1, 2]
  exclude: {dtype: uint16, channels: 2}
  only:
    - {dtypes: uint16, options: {format: p010}}
    - {channels: 2, options: {format: [yuyv, uyvy]}}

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
  - (format in ("yuyv", "uyvy")) == (channels == 2)
  - src.width % 2 == 0 and (channels == 2 or src.height % 3 == 0)

output:
  channels: 3
  height: src.height if channels == 2 else src.height // 3 * 2

semantics: |
  def luma_weights(matrix):
      kr, kb = (0.299, 0.114) if matrix == "bt601" else (0.2126, 0.0722) if matrix == "bt709" else (0.2627, 0.0593)
      return [kr, 1 - kr - kb, kb]

  def levels(range, is_deep):
      """Black, the spans of luma and of chroma, and chroma's zero."""
      if range == "limited":
          return [16, 219, 224, 128] * (4 if is_deep else 1)
      return [0, 1023, 1023, 512] if is_deep else [0, 255, 255, 128]

  def decoded(yuv, matrix, range, is_deep):
      black, luma_span, chroma_span, zero = levels(range, is_deep)
      luma, u, v = (yuv >> 6 if is_deep else yuv) - [black, zero, zero]
      if matrix == "bt601" and range == "limited" and not is_deep:
          # OpenCV has three decimals of each coefficient, and takes any Y below 16 as 16.
          luma = max(luma, 0)
          gain, red_v, green_u, green_v, blue_u = 1220542, 1673527, -409993, -852492, 2116026
      else:
          (kr, kg, kb), white = luma_weights(matrix), 2**20 * (65535 if is_deep else 255)
          gain = round(white / luma_span)
          chroma = 2 * [1 - kr, -(1 - kb) * kb / kg, -(1 - kr) * kr / kg, 1 - kb]
          red_v, green_u, green_v, blue_u = round(white / chroma_span * chroma)
      return (gain * luma + ([red_v * v, green_u * u + green_v * v, blue_u * u] + 2**19)) >> 20

  even = x - x % 2
  if channels == 2:
      own = int(format == "uyvy")
      yuv = [src[own], src[y, even][1 - own], src[y, even + 1][1 - own]]
  elif format in ("i420", "yv12"):
      # A row of the array holds two rows of a chroma plane.
      lines = [y // 2, out.height // 2 + y // 2]
      chroma = [src[out.height + line // 2, line % 2 * (src.width // 2) + x // 2][0] for line in lines]
      yuv = [src[0], *chroma[:: -1 if format == "yv12" else 1]]
  else:
      chroma = [src[out.height + y // 2, even + side][0] for side in (0, 1)]
      yuv = [src[0], *chroma[:: -1 if format == "nv21" else 1]]
  out = decoded(yuv, matrix, range, format == "p010")

oracle:
  call: |
    cv2.cvtColor(src, {nv12: cv2.COLOR_YUV2RGB_NV12, nv21: cv2.COLOR_YUV2RGB_NV21, i420: cv2.COLOR_YUV2RGB_I420,
      yv12: cv2.COLOR_YUV2RGB_YV12, yuyv: cv2.COLOR_YUV2RGB_YUYV, uyvy: cv2.COLOR_YUV2RGB_UYVY}[format])
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html
  reference: references/yuv_to_rgb.py
  domain:
    where: matrix == "bt601" and range == "limited" and format != "p010"
    reason: OpenCV decodes no other kind. The reference inverts the standards' own encodings.

examples:
  - src: [[[16], [235]], [[126], [0]], [[128], [128]]]
    out: [[[0, 0, 0], [255, 255, 255]], [[128, 128, 128], [0, 0, 0]]]
  - {src: [[[63, 102], [63, 240]]], format: yuyv, matrix: bt709, out: [[[255, 1, 0], [255, 1, 0]]]}

bench:
  - {height: 1620, width: 1920}
