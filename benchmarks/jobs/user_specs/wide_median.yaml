opspec: 1
name: WideMedian
summary: Take the median of a 7x7 window.
support: {dtypes: [uint8], channels: [1, 3]}
inputs:
  src: {border: replicate}
semantics: |
  window = [src[y + dy, x + dx] for dy in range(-3, 4) for dx in range(-3, 4)]
  out = sorted(window)[24]
