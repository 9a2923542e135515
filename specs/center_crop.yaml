opspec: 1
name: CenterCrop
summary: Cut a rectangle out of the middle of an image.
description: |
  By default the offsets are those of TorchVision's `center_crop`: half of what is cut away, with ties rounded to even. The
  rectangle must fit in the image. For one that may not, use PaddedCrop.
since: 0.1.0
family: Geometry

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any

options:
  compat:
    doc: "`huggingface` rounds the offsets down, as the image processors of transformers do."
    values: [torchvision, huggingface]
    default: torchvision

params:
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}

requires:
  - height <= src.height
  - width <= src.width

output: {height: height, width: width}

semantics: |
  cut = [src.height - height, src.width - width]
  top, left = cut // 2 if compat == "huggingface" else round(f64(cut) / 2)
  out = src[top + y, left + x]

oracle:
  call: |
    {torchvision: PIL.Image.Image.crop(src, (
       round((src.width - width) / 2), round((src.height - height) / 2),
       round((src.width - width) / 2) + width, round((src.height - height) / 2) + height)),
     huggingface: PIL.Image.Image.crop(src, (
       (src.width - width) // 2, (src.height - height) // 2,
       (src.width + width) // 2, (src.height + height) // 2))}[compat]
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.Image.crop

examples:
  - {src: [[[1], [2], [3], [4], [5]]], height: 1, width: 3, out: [[[2], [3], [4]]]}
  - {src: [[[1], [2], [3], [4], [5]]], height: 1, width: 2, out: [[[3], [4]]]}
  - {src: [[[0], [1], [2], [3]]], height: 1, width: 1, compat: huggingface, out: [[[1]]]}

bench:
  - args: {height: 720, width: 1280}
