opspec: 1
name: Letterbox
summary: Scale an image to fit a given size without distortion, and fill the bands left over.
description: |
  The image is scaled as by a linear Resize, up or down, and centred. An odd row or column of fill goes below or to the
  right.

  It reports `scale`, `top` and `left`. A point `(x, y)` of the result comes from
  `((x - left) / scale, (y - top) / scale)` in the image, which maps a detector's boxes back.
since: 0.1.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

params:
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}
  fill: {type: sample, shape: [channels], default: 0, doc: The colour of the bands. YOLO models expect 114.}

output: {height: height, width: width}

use: [Resize]

semantics: |
  scale = min(f64(height) / src.height, f64(width) / src.width)
  inner_height = max(round(src.height * scale), 1)
  inner_width = max(round(src.width * scale), 1)
  # The margins are never negative. Saying so keeps `y - top` within 32 bits.
  top = max(height - inner_height, 0) // 2
  left = max(width - inner_width, 0) // 2

  if top <= y < top + inner_height and left <= x < left + inner_width:
      out = linear(src, y - top, x - left, inner_height, inner_width)
  else:
      out = fill

reports: [scale, top, left]

oracle:
  cites: cv2.resize
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html

examples:
  - src: [[[0], [100]]]
    height: 4
    width: 4
    fill: 9
    out: [[[9], [9], [9], [9]], [[0], [25], [75], [100]], [[0], [25], [75], [100]], [[9], [9], [9], [9]]]

bench:
  - args: {height: 640, width: 640, fill: 114}
