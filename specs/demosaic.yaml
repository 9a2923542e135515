opspec: 1
name: Demosaic
summary: Turn a Bayer mosaic into RGB, by bilinear interpolation.
description: |
  The outermost pixels repeat their inner neighbours, as in OpenCV.
since: 0.2.0
family: Colour

support:
  dtypes: [uint8, uint16]
  channels: [1]

options:
  pattern:
    doc: The colours of the top left 2x2 pixels, row by row.
    values: [rggb, bggr, grbg, gbrg]
    default: rggb

requires:
  - min(src.height, src.width) >= 3

output: {channels: 3}

semantics: |
  def colour_at(row, column):
      def mean(offsets):
          return (sum(src[row + dy, column + dx][0] for dy, dx in offsets) + len(offsets) // 2) // len(offsets)

      own, across, upright = mean([[0, 0]]), mean([[0, -1], [0, 1]]), mean([[-1, 0], [1, 0]])
      sides, corners = mean([[0, -1], [0, 1], [-1, 0], [1, 0]]), mean([[-1, -1], [-1, 1], [1, -1], [1, 1]])
      in_red_row = row % 2 == (pattern in ("bggr", "gbrg"))
      in_red_column = column % 2 == (pattern in ("bggr", "grbg"))
      if in_red_row:
          return [own, sides, corners] if in_red_column else [across, own, upright]
      return [upright, own, across] if in_red_column else [corners, sides, own]

  out = colour_at(clamp(y, 1, src.height - 2), clamp(x, 1, src.width - 2))

oracle:
  call: |
    cv2.cvtColor(src, {rggb: cv2.COLOR_BayerRGGB2RGB, bggr: cv2.COLOR_BayerBGGR2RGB, grbg: cv2.COLOR_BayerGRBG2RGB,
      gbrg: cv2.COLOR_BayerGBRG2RGB}[pattern])
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html

examples:
  - {src: [[[200], [90], [200]], [[90], [10], [90]], [[200], [90], [200]]], out: [[[200, 90, 10], [200, 90, 10], [200, 90, 10]], [[200, 90, 10], [200, 90, 10], [200, 90, 10]], [[200, 90, 10], [200, 90, 10], [200, 90, 10]]]}
