opspec: 1
name: Scharr
summary: Take a first derivative in a 3x3 window, more evenly in all directions than Sobel.
description: |
  The result is signed and not normalised: int16 for uint8, and float32 for the other dtypes.
since: 0.2.0
family: Filters
alpha: aside

support:
  dtypes: [uint8, uint16, int16]
  channels: [1, 3, 4]

inputs:
  src: {border: border}

options:
  dx: {values: [1, 0], default: 1, doc: 1 for the derivative from left to right.}
  dy: {values: [0, 1], default: 0, doc: 1 for the derivative from top to bottom.}
  border:
    doc: What lies outside the image. `constant` is 0.
    values: [reflect101, reflect, replicate, constant]
    default: reflect101

requires:
  - dx + dy == 1

output:
  dtype: "'int16' if src.dtype == 'uint8' else 'float32'"

semantics: |
  def difference(aside):
      return src[y + dy + dx * aside, x + dx + dy * aside] - src[y - dy + dx * aside, x - dx + dy * aside]

  out = 3 * (difference(-1) + difference(1)) + 10 * difference(0)

oracle:
  call: |
    cv2.Scharr(src, cv2.CV_16S if src.dtype == "uint8" else cv2.CV_32F, dx, dy, borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html

examples:
  - {src: [[[0], [0], [10], [10], [0]]], out: [[[0], [160], [160], [-160], [0]]]}
