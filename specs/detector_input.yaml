opspec: 1
name: DetectorInput
summary: Turn an NV12 video frame into a detector's letterboxed float16 RGB input.
description: |
  The input that YOLO models take: RGB from 0 to 1, with bands of grey 114. The frame is laid out as for
  Nv12ToRgb, and read as limited-range BT.601. Pass `out_layout="NCHW"` for a planar tensor.

  It reports Letterbox's `scale`, `top` and `left`, which map boxes back to the frame.
since: 0.1.0
family: Video

support:
  dtypes: [uint8]
  channels: [1]

params:
  height: {type: int, min: 1, default: 640, doc: Rows in the result.}
  width: {type: int, min: 1, default: 640, doc: Columns in the result.}

requires:
  - src.height % 3 == 0
  - src.width % 2 == 0

pipeline:
  - Nv12ToRgb
  - Letterbox: {height: height, width: width, fill: 114}
  - Normalize: {dtype: float16}

reports: [scale, top, left]

examples:
  - src: [[[235], [235]], [[235], [235]], [[128], [128]]]
    height: 1
    width: 2
    out: [[[1.0, 1.0, 1.0], [0.447021484375, 0.447021484375, 0.447021484375]]]

bench:
  - {height: 1620, width: 1920, out_layout: NCHW}
