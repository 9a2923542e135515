opspec: 1
name: DiskDilate
summary: Take the brightest value within a radius of 7.
support: {dtypes: [uint8], channels: [1, 3]}
inputs:
  src: {border: replicate}
semantics: |
  steps = range(-7, 8)
  out = max(src[y + dy, x + dx] for dy in steps for dx in steps if dy * dy + dx * dx <= 49)
