opspec: 1
name: DrawBoxes
summary: Draw the outlines of boxes.
description: |
  Outlines grow inwards, as in Pillow, and later boxes lie over earlier ones. Boxes are clipped at the edges. A pixel
  tests 31 boxes at once, by one word for its row and one for its column, and a frame may be drawn on in place.
since: 0.2.0
family: Drawing
alpha: aside

support:
  dtypes: [uint8, uint16, float32]
  channels: [1, 3, 4]

params:
  boxes:
    doc: Any number of `(left, top, right, bottom)`, with both ends included. One that ends before it starts is empty.
    type: int
    shape: [any, 4]
    min: -16777216
    max: 16777216
  colors: {type: sample, shape: [any, channels], default: 255, doc: "One colour, or one for each box. Too few start again."}
  thickness: {type: int, min: 1, max: 16777216, default: 2, doc: The outline's width. A large one fills the box.}

requires:
  - len(colors) >= 1

semantics: |
  def coverage(boxes, length, axis, insets):
      """For each 31 boxes and each column or row, a bit for each box that reaches it when shrunk by an inset."""
      @table(max((len(boxes) + 30) // 31, 1), length)
      def words(word, position):
          def bits(inset):
              def covers(box):
                  return box[axis] + inset <= position <= box[axis + 2] - inset

              count = clamp(len(boxes) - 31 * word, 0, 31)
              return min(sum(covers(boxes[31 * word + bit]) << bit for bit in range(count)), 2**31 - 1)

          return [bits(inset) for inset in insets]

      return words

  columns, rows = coverage(boxes, src.width, 0, [0, thickness]), coverage(boxes, src.height, 1, [0, thickness])

  def last_hit(word):
      outer, inner = columns[word, x] & rows[word, y]
      hits = outer - (outer & inner)
      return 31 * word + bit_length(hits) if hits > 0 else 0

  @table(len(boxes) + 1)
  def color_of(number):
      return colors[(number - 1) % len(colors)]

  last = max(last_hit(0), max(last_hit(word) for word in range(1, (len(boxes) + 30) // 31)))
  out = color_of[last] if last > 0 else src

oracle:
  cites: Pillow's ImageDraw.rectangle, with the outline kept inside a box that is too small for it.
  url: https://pillow.readthedocs.io/en/stable/reference/ImageDraw.html#PIL.ImageDraw.ImageDraw.rectangle

examples:
  - src: [[[0], [0], [0], [0]], [[0], [0], [0], [0]], [[0], [0], [0], [0]]]
    boxes: [[0, 0, 2, 2], [2, 2, 9, 9]]
    colors: [[5], [7]]
    thickness: 1
    out: [[[5], [5], [5], [0]], [[5], [0], [5], [0]], [[5], [5], [7], [7]]]

bench:
  - args: {boxes: [[100, 80, 400, 500], [350, 300, 900, 700], [1200, 50, 1500, 420], [1500, 600, 1930, 1000]], thickness: 3}
