opspec: 1
name: Bitwise
summary: Combine two images or masks bit by bit.
description: |
  For `not`, use Invert.
since: 0.2.0
family: Tensors
alpha: aside

support:
  dtypes: [uint8, uint16, int16, int32, bool]
  channels: [1, 3, 4]

inputs:
  a: {doc: One image.}
  b: {doc: The other.}

options:
  operation:
    doc: How to combine them.
    values: [and, or, xor]
    default: and

semantics: |
  out = a & b if operation == "and" else a | b if operation == "or" else a ^ b

oracle:
  call: |
    {"and": numpy.bitwise_and, "or": numpy.bitwise_or, "xor": numpy.bitwise_xor}[operation](a, b)
  url: https://numpy.org/doc/stable/reference/generated/numpy.bitwise_and.html

examples:
  - {a: [[[12]]], b: [[[10]]], operation: xor, out: [[[6]]]}
