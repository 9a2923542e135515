opspec: 1
name: Rescale
summary: Change the dtype, and scale so that white stays white.
description: |
  White is 255 in uint8 and 1 in floats. These are the bits of torchvision's `ToDtype(scale=True)`, which multiplies
  by float32's 1/255 and truncates on the way back. Its `ToTensor` divides instead, as Normalize does. Floats outside
  0 to 1 saturate.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, float32]
  channels: [1, 3, 4]

options:
  dtype:
    doc: The result's dtype.
    values: [float32, uint8, float16, bfloat16]
    default: float32

output: {dtype: dtype}

semantics: |
  if src.is_float:
      out = trunc(src * 255.999) if dtype == "uint8" else src
  else:
      out = src if dtype == "uint8" else src * f32(1 / 255)

oracle:
  call: |
    torchvision.transforms.v2.functional.to_dtype(
      torch.clamp(src, 0, 1) if src.is_float and dtype == "uint8" else src,
      {float32: torch.float32, uint8: torch.uint8, float16: torch.float16, bfloat16: torch.bfloat16}[dtype], scale=True)
  url: https://pytorch.org/vision/stable/generated/torchvision.transforms.v2.functional.to_dtype.html
  domain:
    finite: true
    reason: torch leaves the conversion of NaN to an integer undefined.

examples:
  - {src: [[[0], [255]]], out: [[[0.0], [1.0]]]}
  - {input_dtype: float32, src: [[[0.5], [1.0]]], dtype: uint8, out: [[[127], [255]]]}
