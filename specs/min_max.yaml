opspec: 1
name: MinMax
summary: Give each channel's least and greatest value.
description: |
  Each is an image of one pixel, so nothing waits for the GPU. NaN is left out, unless there is nothing else.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

outputs:
  low: {height: 1, width: 1}
  high: {height: 1, width: 1}
returns: tuple

semantics: |
  # Both extremes from one pass over the image.
  extremes = maximum([*src, *(-src)])
  low, high = -extremes[channels:], extremes[:channels]

oracle:
  call: numpy.fmin.reduce(src, axis=(0, 1)), numpy.fmax.reduce(src, axis=(0, 1))
  url: https://numpy.org/doc/stable/reference/generated/numpy.fmin.html
  domain:
    finite: true
    reason: Which of two zeros NumPy gives depends on the processor.

examples:
  - {src: [[[10, 7, 0], [30, 5, 0]]], out: [[[[10, 5, 0]]], [[[30, 7, 0]]]]}
