opspec: 1
name: AbsDiff
summary: Take the absolute difference of two images.
description: |
  int16 saturates.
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
  out = abs(a - b)

oracle:
  call: cv2.absdiff(a, b)
  url: https://docs.opencv.org/4.x/d2/de8/group__core__array.html

examples:
  - {a: [[[10], [200]]], b: [[[30], [50]]], out: [[[20], [150]]]}
