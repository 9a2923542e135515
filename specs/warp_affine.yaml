opspec: 1
name: WarpAffine
summary: Rotate, scale, shear or shift an image by a 2x3 matrix.
description: |
  The matrix is the one that `cv2.warpAffine` takes and `cv2.getRotationMatrix2D` gives. It is inverted in double,
  positions are computed in float32, and the image is sampled as by Remap. As in OpenCV, a singular matrix takes every
  pixel from `(0, 0)`.
since: 0.1.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32, int8, int32, float16, bfloat16, bool, int64]
  channels: any
  only: {dtypes: [int8, int32, float16, bfloat16, bool, int64], options: {interpolation: nearest}}

inputs:
  # Adding 0 turns a fill of -0 into +0, as blending it with itself would.
  src: {border: border, fill: "fill + 0 if src.dtype == 'float32' else fill"}

options:
  interpolation:
    doc: "`linear` blends the 2x2 pixels around a position, and `cubic` 4x4; `nearest` takes the closest, and suits masks."
    values: [linear, nearest, cubic]
    default: linear
  border:
    doc: What lies outside the image. `constant` is `fill`; the others repeat its pixels, as in OpenCV.
    values: [constant, replicate, reflect, reflect101, wrap]
    default: constant

params:
  matrix: {type: double, shape: [2, 3], doc: "Takes `(x, y, 1)` in the image to `(x, y)` in the result."}
  height: {type: int, min: 1, doc: Rows in the result.}
  width: {type: int, min: 1, doc: Columns in the result.}
  fill:
    doc: The colour of a `constant` border.
    type: sample
    shape: [channels]
    min: -3.4e38  # finite in float32, so that it can be blended
    max: 3.4e38
    default: 0

output: {height: height, width: width}

use: [Remap]

semantics: |
  (a, b, shift_x), (c, d, shift_y) = matrix
  determinant = a * d - b * c
  k = 1 / determinant if determinant != 0 else 0
  inverse = f32([[p, q, -p * shift_x - q * shift_y] for p, q in [[d * k, -b * k], [-c * k, a * k]]])

  # The brackets keep a row's share of the work apart from a column's.
  position = [m[0] * x + (m[1] * y + m[2]) for m in inverse]
  out = sample_at(src, position, interpolation)

oracle:
  call: |
    cv2.warpAffine(src, matrix, (width, height), borderValue=list(fill),
      flags={linear: cv2.INTER_LINEAR, nearest: cv2.INTER_NEAREST, cubic: cv2.INTER_CUBIC}[interpolation],
      borderMode=
      {constant: cv2.BORDER_CONSTANT, replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT,
       reflect101: cv2.BORDER_REFLECT_101, wrap: cv2.BORDER_WRAP}[border])
  per_channel: true  # OpenCV has a coarser sampler for counts other than 1, 3 and 4
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  note: |
    On 1080p noise turned by 15 degrees, OpenCV's `linear` differs in 0.2% of uint8 values, by 1, and in 22% of uint16
    values, by up to 13. A stock OpenCV on x86-64 has IPP on. Then 48% of uint16 values differ, and `nearest` breaks ties
    another way: enlarging by 2, it takes another pixel for 44% of values.
  reference: references/warp_affine.py
  tolerance:
    abs: 1
    dtypes: int16
    options: {interpolation: cubic}
    reason: For this dtype OpenCV adds up the taps in another way.
  domain:
    max_size: 16383
    finite: true
    where: >-
      src.dtype != "int16"
      and not (src.dtype == "float32" and interpolation == "cubic" and border == "constant")
      and all(abs(entry) <= 64 and entry * 8 == round(entry * 8) for row in matrix for entry in row)
      and abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]) in (0, 0.25, 0.5, 1, 2, 4)
      and max(abs(entry) for row in matrix for entry in row[:2]) * (height + width + 128) < 8192
    reason: >-
      The last bit of a position in OpenCV varies with the column and the processor, so it is compared where positions
      are exact. It rounds those of int16 images another way, and holds some in 16 bits. Its `cubic` beside a constant border
      varies with the column too.

examples:
  - src: [[[10], [20], [40]]]
    matrix: [[1, 0, 1.5], [0, 1, 0]]
    height: 1
    width: 4
    fill: 100
    out: [[[100], [55], [15], [30]]]
  - src: [[[1], [2], [3]], [[4], [5], [6]]]
    matrix: [[0, -1, 1], [1, 0, 0]]
    height: 3
    width: 2
    out: [[[4], [1]], [[5], [2]], [[6], [3]]]

bench:
  # 15 degrees about the centre.
  - args:
      matrix: [[0.96592583, 0.25881905, -106.93870517], [-0.25881905, 0.96592583, 266.71989049]]
      height: 1080
      width: 1920
