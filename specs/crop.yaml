opspec: 1
name: Crop
summary: Cut a rectangle out of an image.
description: The rectangle must lie inside the image. For one that may overhang, use PaddedCrop.
since: 0.1.0
family: Geometry

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

params:
  top: {type: int, min: 0, doc: The first row to keep.}
  left: {type: int, min: 0, doc: The first column to keep.}
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}

requires:
  - top + height <= src.height
  - left + width <= src.width

output: {height: height, width: width}

semantics: |
  out = src[top + y, left + x]

oracle:
  call: PIL.Image.Image.crop(src, (left, top, left + width, top + height))
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.crop

examples:
  - src: [[[1], [2], [3]], [[4], [5], [6]]]
    top: 1
    left: 1
    height: 1
    width: 2
    out: [[[5], [6]]]

bench:
  - args: {top: 180, left: 320, height: 720, width: 1280}
