opspec: 1
name: Where
summary: Take each value from one image where a mask is set, and from another where it is not.
description: |
  A mask of one channel serves all of the images' channels.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, bool, int32, int64, float32]
  channels: [1, 3, 4]

inputs:
  mask: {doc: Set wherever it is not 0.}
  a: {dtype: any, channels: any, doc: Taken where the mask is set.}
  b: {dtype: a.dtype, channels: a.channels, doc: Taken elsewhere.}

requires:
  - mask.channels in (1, a.channels)

output: {dtype: a.dtype, channels: a.channels}

semantics: |
  out = a if (mask != 0 if mask.channels in (1, a.channels) else True) else b

oracle:
  call: numpy.where(mask, a, b)
  url: https://numpy.org/doc/stable/reference/generated/numpy.where.html

examples:
  - {mask: [[[1], [0]]], a: [[[1, 2, 3], [4, 5, 6]]], b: [[[7, 7, 7], [8, 8, 8]]], out: [[[1, 2, 3], [8, 8, 8]]]}
