opspec: 1
name: Minimum
summary: Take the lesser of two images' values.
description: |
  NaN in either gives NaN, as in NumPy and torch.
since: 0.2.0
family: Tensors
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  a: {doc: One image.}
  b: {doc: The other.}

semantics: |
  out = a if isnan(a) else b if isnan(b) else min(a, b)

oracle:
  call: numpy.minimum(a, b)
  url: https://numpy.org/doc/stable/reference/generated/numpy.minimum.html
  domain:
    finite: true
    reason: Which of two zeros NumPy gives depends on the processor.

examples:
  - {a: [[[10], [200]]], b: [[[30], [50]]], out: [[[10], [50]]]}
