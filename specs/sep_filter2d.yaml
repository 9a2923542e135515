opspec: 1
name: SepFilter2d
summary: Filter along the rows and then down the columns, with your own weights.
description: |
  This is a correlation in float32, centred on entry `length // 2`. The weights may have any length, with no compile;
  in a pipeline, a list of numbers is unrolled.
since: 0.2.0
family: Filters
alpha: weight

support:
  dtypes: [uint8, float32]
  channels: [1, 3, 4]

inputs:
  src: {border: border}

options:
  border:
    doc: What lies outside the image. `constant` is 0.
    values: [reflect101, reflect, replicate, constant]
    default: reflect101

params:
  across: {type: float, shape: [any], min: -4, max: 4, doc: "The weights along a row, from the left."}
  down: {type: float, shape: [any], min: -4, max: 4, doc: "The weights along a column, from the top."}

requires:
  - min(len(across), len(down)) >= 1

semantics: |
  @table(src.height + max(len(down), 1) - 1, src.width)
  def rows(row, column):
      return sum(across[tap] * src[row - len(down) // 2, column + tap - len(across) // 2] for tap in range(len(across)))

  out = sum(down[tap] * rows[y + tap, x] for tap in range(len(down)))

oracle:
  call: |
    cv2.sepFilter2D(src, cv2.CV_64F, across, down, borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  store: true
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    - {abs: 1, dtypes: uint8, reason: "The oracle sums in double, since OpenCV's float32 sums depend on the processor."}
    - {abs: 0.01, dtypes: float32, reason: "Likewise. The bound is for magnitudes up to 1000."}
  domain:
    finite: true
    where: len(across) * len(down) <= 25
    reason: Longer sums of large weights leave float32 too few bits for one bound to hold.

examples:
  - {src: [[[0], [0], [80], [0], [0]]], across: [0.25, 0.5, 0.125], down: [1], out: [[[0], [10], [40], [20], [0]]]}

bench:
  - args: {across: [0.0625, 0.25, 0.375, 0.25, 0.0625], down: [0.0625, 0.25, 0.375, 0.25, 0.0625]}
