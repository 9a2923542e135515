opspec: 1
name: MorphGradient
summary: Outline edges as dilation minus erosion over a disc.
support: {dtypes: [uint8, uint16], channels: [1, 3]}
options:
  radius: {values: [1, 2, 3], default: 2}
semantics: |
  span = range(-radius, radius + 1)
  disc = [src[y + dy, x + dx] for dy in span for dx in span if dy * dy + dx * dx <= radius * radius]
  out = max(disc) - min(disc)
