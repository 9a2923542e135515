opspec: 1
name: ArgMax
summary: Give each pixel the number of its largest channel, which turns a segmentation's logits into labels.
description: |
  Of equal channels the first wins, and NaN beats any number, as in NumPy and torch. After Resize in a chain or a
  pipeline it takes one kernel, and the resized logits never reach memory.
since: 0.2.0
family: Tensors

support:
  dtypes: [float32, float16, bfloat16, uint8, int32]
  channels: any

options:
  dtype:
    doc: The labels' dtype. `uint8` takes up to 256 channels.
    values: [int32, int64, uint8]
    default: int32

requires:
  - dtype != "uint8" or channels <= 256

output: {dtype: dtype, channels: 1}

semantics: |
  out = argmax(src)

oracle:
  call: numpy.argmax(src, axis=2)
  store: true
  url: https://numpy.org/doc/stable/reference/generated/numpy.argmax.html

examples:
  - {src: [[[0.5, 2.0, -1.0], [3.0, 3.0, 1.0]]], out: [[[1], [0]]]}
