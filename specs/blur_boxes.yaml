opspec: 1
name: BlurBoxes
summary: Blur inside boxes, to hide faces or number plates.
description: |
  Inside any box, a pixel is that of BoxBlur of the whole frame. The blur is computed only there.
since: 0.2.0
family: Drawing
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

inputs:
  src: {border: reflect101}

options:
  ksize:
    doc: The side of the window.
    values: [3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35]
    default: 15

params:
  boxes:
    doc: Any number of `(left, top, right, bottom)`, with both ends included. One that ends before it starts is empty.
    type: int
    shape: [any, 4]
    min: -16777216
    max: 16777216

use: [DrawBoxes]

semantics: |
  columns, rows = coverage(boxes, src.width, 0, [0]), coverage(boxes, src.height, 1, [0])

  def is_boxed(row, column, margin):
      return any((columns[word, column] & margin[word, row])[0] > 0 for word in range((len(boxes) + 30) // 31))

  radius = ksize // 2
  near_rows = coverage(boxes, src.height, 1, [-radius])

  @table(src.height, src.width)
  def row_sums(row, column):
      reach = radius + 1 if is_boxed(row, column, near_rows) else -radius
      return min(sum(src[row, column + dx] for dx in range(-radius, reach)), ksize * src.max)

  def mirrored(row):
      period = max(2 * src.height - 2, 1)
      return min(row % period, period - row % period)

  is_inside = is_boxed(y, x, rows)
  window = sum(row_sums[mirrored(y + dy), x] for dy in range(-radius, radius + 1 if is_inside else -radius))
  out = (window + ksize**2 // 2) // ksize**2 if is_inside else src

oracle:
  cites: cv2.blur
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html

examples:
  - {src: [[[0], [0], [90], [0], [0]]], boxes: [[2, 0, 3, 0]], ksize: 3, out: [[[0], [0], [30], [30], [0]]]}

bench:
  - args: {boxes: [[100, 80, 400, 500], [350, 300, 900, 700], [1200, 50, 1500, 420], [1500, 600, 1930, 1000]]}
