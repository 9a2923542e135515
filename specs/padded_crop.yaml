opspec: 1
name: PaddedCrop
summary: Cut out a rectangle that may overhang the image.
description: |
  Made for detector boxes, which often cross the edge of the frame. The result always has the size asked for, even if
  the rectangle misses the image altogether.
since: 0.1.0
family: Geometry

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

inputs:
  src: {border: border, fill: fill}

options:
  border:
    doc: What lies outside the image. `constant` is `fill`; the others repeat its pixels, as in OpenCV.
    values: [constant, replicate, reflect, reflect101, wrap]
    default: constant

params:
  top: {type: int, doc: The rectangle's first row. Negative is above the image.}
  left: {type: int, doc: The rectangle's first column. Negative is left of the image.}
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}
  fill: {type: sample, shape: [channels], default: 0, doc: The colour of a `constant` border.}

output: {height: height, width: width}

semantics: |
  out = src[top + y, left + x]

oracle:
  call: |
    cv2.warpAffine(
      src, numpy.float64([[1, 0, left], [0, 1, top]]), (width, height),
      flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP, borderValue=list(fill), borderMode=
      {constant: cv2.BORDER_CONSTANT, replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT,
       reflect101: cv2.BORDER_REFLECT_101, wrap: cv2.BORDER_WRAP}[border])
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  reference: references/padded_crop.py
  domain:
    where: max(abs(top) + height, abs(left) + width, src.height, src.width) < 16384
    reason: OpenCV holds some positions in 16 bits.

examples:
  - {src: [[[1], [2], [3]]], top: 0, left: -1, height: 1, width: 3, fill: 9, out: [[[9], [1], [2]]]}
  - {src: [[[1], [2], [3]]], top: 0, left: 1, height: 1, width: 3, border: replicate, out: [[[2], [3], [3]]]}

bench:
  - args: {top: -40, left: 704, height: 720, width: 1280}
