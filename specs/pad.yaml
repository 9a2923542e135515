opspec: 1
name: Pad
summary: Add a border around an image.
description: |
  A border may be wider than the image. One number as `fill` goes to every channel, where OpenCV gives it to the first
  alone.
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
  top: {type: int, min: 0, default: 0, doc: Rows to add above.}
  bottom: {type: int, min: 0, default: 0, doc: Rows to add below.}
  left: {type: int, min: 0, default: 0, doc: Columns to add on the left.}
  right: {type: int, min: 0, default: 0, doc: Columns to add on the right.}
  fill: {type: sample, shape: [channels], default: 0, doc: The colour of a `constant` border.}

output:
  height: top + src.height + bottom
  width: left + src.width + right

semantics: |
  out = src[y - top, x - left]

oracle:
  call: |
    cv2.copyMakeBorder(src, top, bottom, left, right, value=list(fill), borderType=
      {constant: cv2.BORDER_CONSTANT, replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT,
       reflect101: cv2.BORDER_REFLECT_101, wrap: cv2.BORDER_WRAP}[border])
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/d2/de8/group__core__array.html

examples:
  - {src: [[[1], [2]]], top: 1, right: 1, fill: 9, out: [[[9], [9], [9]], [[1], [2], [9]]]}
  - {src: [[[1], [2], [3]]], left: 2, right: 1, border: reflect101, out: [[[3], [2], [1], [2], [3], [2]]]}

bench:
  - args: {top: 32, bottom: 32, left: 32, right: 32}
