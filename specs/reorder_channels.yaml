opspec: 1
name: ReorderChannels
summary: Put the channels in any order.
description: |
  A channel may be repeated. The count stays the same: to change it, use SplitChannels and MergeChannels.
since: 0.2.0
family: Colour

support:
  dtypes: [uint8, uint16, int16, float16, float32]
  channels: [3, 4, 2]

params:
  order: {type: int, shape: [channels], min: 0, max: 3, doc: "For each channel of the result, the one that it copies."}

requires:
  - max(order) < channels

semantics: |
  out = [src[index] for index in order]

oracle:
  call: numpy.take(src, order, axis=2)
  url: https://numpy.org/doc/stable/reference/generated/numpy.take.html

examples:
  - {src: [[[10, 20, 30, 40]]], order: [3, 0, 1, 2], out: [[[40, 10, 20, 30]]]}

bench:
  - {channels: 3, args: {order: [2, 0, 1]}}
