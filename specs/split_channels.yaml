opspec: 1
name: SplitChannels
summary: Give each channel as an image of its own, in a tuple.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, uint16, int16, float16, float32]
  channels: [3, 4, 2]

outputs:
  first: {channels: 1}
  second: {channels: 1}
  third: {channels: 1, when: channels > 2}
  fourth: {channels: 1, when: channels > 3}
returns: tuple

semantics: |
  first, second, third, fourth = [src[min(number, channels - 1)] for number in range(4)]

oracle:
  call: numpy.dsplit(src, channels)
  url: https://numpy.org/doc/stable/reference/generated/numpy.dsplit.html

examples:
  - {src: [[[1, 2, 3], [4, 5, 6]]], out: [[[[1], [4]]], [[[2], [5]]], [[[3], [6]]]]}
