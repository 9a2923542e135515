opspec: 1
name: BlurBoxes
summary: Blur inside boxes, to hide faces or number plates.
description: |
  Inside any box, a pixel is that of BoxBlur of the whole frame.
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
  is_boxed = any((columns[word, x] & rows[word, y])[0] > 0 for word in range((len(boxes) + 30) // 31))
  taps = range(-(ksize // 2), ksize // 2 + 1)

  @table(src.height, src.width)
  def blurred(row, column):
      return (sum(src[row + dy, column + dx] for dy in taps for dx in taps) + ksize**2 // 2) // ksize**2

  out = blurred[y, x] if is_boxed else src

oracle:
  cites: OpenCV's blur of the whole frame, kept inside the boxes.
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html

examples:
  - {src: [[[0], [0], [90], [0], [0]]], boxes: [[2, 0, 3, 0]], ksize: 3, out: [[[0], [0], [30], [30], [0]]]}

bench:
  - args: {boxes: [[100, 80, 400, 500], [350, 300, 900, 700], [1200, 50, 1500, 420], [1500, 600, 1930, 1000]]}
