opspec: 1
name: Palette
summary: Colour a map of labels.
since: 0.2.0
family: Drawing

support:
  dtypes: [uint8, uint16, int32, int64, bool]
  channels: [1]

inputs:
  labels: {doc: One channel of whole numbers.}

params:
  colors: {type: int, shape: [any, 3], min: 0, max: 255, doc: "The RGB of each label, from 0. A label past either end takes that end's."}

requires:
  - len(colors) >= 1

output: {dtype: uint8, channels: 3}

semantics: |
  def looked_up(label, colors):
      @table(max(len(colors), 1))
      def palette(number):
          return colors[number]

      return palette[clamp(label, 0, 65535)]

  out = looked_up(labels[0], colors)

oracle:
  call: numpy.take(colors, labels, axis=0, mode="clip")
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.take.html

examples:
  - {labels: [[[1], [0], [5]]], colors: [[0, 0, 0], [255, 9, 0]], out: [[[255, 9, 0], [0, 0, 0], [255, 9, 0]]]}

bench:
  - args: {colors: [[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]]}
