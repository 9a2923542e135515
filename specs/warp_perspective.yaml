opspec: 1
name: WarpPerspective
summary: Project an image through a 3x3 homography.
description: |
  The matrix is the one that `cv2.warpPerspective` takes and `cv2.getPerspectiveTransform` gives. It is inverted in
  double, positions are computed in float32, and the image is sampled as by Remap. Points on the horizon lie outside
  the image, and so does every point if the matrix is singular.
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
  matrix: {type: double, shape: [3, 3], doc: "Takes `(x, y, 1)` in the image to `(w * x, w * y, w)` in the result."}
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
  def cofactor(i, j):
      p, q = matrix[(i + 1) % 3], matrix[(i + 2) % 3]
      return p[(j + 1) % 3] * q[(j + 2) % 3] - p[(j + 2) % 3] * q[(j + 1) % 3]

  determinant = sum(matrix[0, j] * cofactor(0, j) for j in range(3))
  inverse = [[cofactor(j, i) * (1 / determinant) for j in range(3)] for i in range(3)]
  inverse = f32(inverse if determinant != 0 else 0)

  # The brackets keep a row's share of the work apart from a column's.
  u, v, w = [m[0] * x + (m[1] * y + m[2]) for m in inverse]
  out = sample_at(src, [u, v] * (1 / w), interpolation)

oracle:
  call: |
    cv2.warpPerspective(src, matrix, (width, height), borderValue=list(fill),
      flags={linear: cv2.INTER_LINEAR, nearest: cv2.INTER_NEAREST, cubic: cv2.INTER_CUBIC}[interpolation],
      borderMode=
      {constant: cv2.BORDER_CONSTANT, replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT,
       reflect101: cv2.BORDER_REFLECT_101, wrap: cv2.BORDER_WRAP}[border])
  per_channel: true  # OpenCV has a coarser sampler for counts other than 1, 3 and 4
  bytewise: [int8, int32, float16, bfloat16, bool, int64]
  url: https://docs.opencv.org/4.x/da/d54/group__imgproc__transform.html
  note: |
    On 1080p noise turned by 15 degrees and tilted, OpenCV's `linear` differs in 0.3% of uint8 values, by 1, and in 40% of
    uint16 values, by up to 22. Its `nearest` takes another pixel for 0.01% of values. A stock OpenCV on x86-64 has IPP on,
    and then 60% of uint16 values differ.
  reference: references/warp_perspective.py
  tolerance:
    abs: 1
    dtypes: int16
    options: {interpolation: cubic}
    reason: For this dtype OpenCV adds up the taps in another way.
  domain:
    max_size: 16383
    finite: true
    where: >-
      all(abs(entry) <= 4 and entry * 8 == round(entry * 8) for row in matrix for entry in row)
      and matrix[2, 0] == 0 and matrix[2, 1] == 0 and abs(matrix[2, 2]) in (0.5, 1, 2)
      and abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]) in (0.25, 0.5, 1, 2, 4)
      and max(abs(entry) for row in matrix[:2] for entry in row[:2]) * (height + width + 128) < 4096
      and not (src.dtype == "float32" and interpolation == "cubic" and border == "constant")
    reason: >-
      The last bit of a position in OpenCV varies with the column and the processor, so it is compared where positions
      are exact. It holds some positions in 16 bits. Its `cubic` beside a constant border
      varies with the column too.

examples:
  - src: [[[1], [2]], [[3], [4]]]
    matrix: [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    height: 2
    width: 2
    out: [[[1], [2]], [[3], [4]]]
  - src: [[[0], [30], [60], [90]]]
    matrix: [[1, 0, 0], [0, 1, 0], [-0.5, 0, 1]]
    height: 1
    width: 4
    out: [[[0], [20], [30], [36]]]

bench:
  # A keystone: the top edge stays, and the bottom edge narrows by a tenth.
  - args:
      matrix: [[1, 0.096, 0], [0, 1.108, 0], [0, 0.0001, 1]]
      height: 1080
      width: 1920
