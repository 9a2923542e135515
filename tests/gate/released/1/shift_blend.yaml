opspec: 1
name: ShiftBlend
summary: Use every kind of key that an approval records.
since: 0.1.0
support: {dtypes: [uint8, float32], channels: [1, 3], varshape: false, exclude: {dtype: float32, channels: 3}}
inputs:
  src: {border: border, fill: fill}
  other: {size: any, latch: true}
options:
  border: {values: [replicate, constant], default: replicate}
params:
  share: {type: float, shape: [channels], min: 0, max: 1, default: 0.5}
  fill: {type: sample, default: 0}
requires: [src.width > 1]
output: {width: src.width}
semantics: |
  columns = src.width
  out = src[y, x - 1] * share + other * (1 - share)
reports: [columns]
oracle:
  cites: numpy.roll
  tolerance: {ulp: 2, dtypes: float32, options: {border: constant}, reason: An example.}
  domain: {finite: true, max_size: 100, reason: An example.}
