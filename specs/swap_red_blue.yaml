opspec: 1
name: SwapRedBlue
summary: Turn RGB into BGR, or BGR into RGB.
description: |
  A fourth channel stays where it is, so RGBA becomes BGRA.
since: 0.1.0
family: Colour

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [3, 4]

semantics: |
  red, green, blue = src[:3]
  out = [blue, green, red, *src[3:]]

oracle:
  call: numpy.take(src, [2, 1, 0, 3][:channels], axis=2)
  url: https://numpy.org/doc/stable/reference/generated/numpy.take.html

examples:
  - {src: [[[10, 20, 30]]], out: [[[30, 20, 10]]]}
  - {src: [[[10, 20, 30, 40]]], out: [[[30, 20, 10, 40]]]}
