opspec: 1
name: MergeChannels
summary: Put the channels of one image after those of another.
description: |
  For three planes, call it twice in a pipeline: that is still one kernel.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, uint16, int16, float16, float32]
  channels: [3, 1, 2, 4]

inputs:
  first: {doc: The channels that come first.}
  second: {channels: any, doc: Those that follow.}

output: {channels: first.channels + second.channels}

semantics: |
  out = [*first, *second]

oracle:
  call: numpy.dstack([first, second])
  url: https://numpy.org/doc/stable/reference/generated/numpy.dstack.html

examples:
  - {first: [[[1, 2, 3]]], second: [[[9]]], out: [[[1, 2, 3, 9]]]}
