opspec: 1
name: PyrUp
summary: Double the size and blur with a 5x5 Gaussian, for the level below in a pyramid.
since: 0.2.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, int16]
  channels: [1, 3, 4]

output: {height: 2 * src.height, width: 2 * src.width}

semantics: |
  def taps(position):
      # The edge is mirrored at the start, and repeated at the end.
      middle = position // 2
      return zip([abs(middle - 1), middle, middle + 1], [1, 6, 1] if position % 2 == 0 else [0, 4, 4])

  def row_sum(row):
      return sum(weight * src[row, column] for column, weight in taps(x))

  out = (sum(weight * row_sum(row) for row, weight in taps(y)) + 32) >> 6

oracle:
  call: cv2.pyrUp(src)
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html

examples:
  - {src: [[[0], [160]]], out: [[[40], [80], [140], [160]], [[40], [80], [140], [160]]]}

bench:
  - {height: 540, width: 960}
