opspec: 1
name: ShortWeights
summary: A sum whose weights end where its loop does, so that a spare turn would read past them.
support: {dtypes: [uint8], channels: [1]}
semantics: |
  weights = [0.3, 0.1, 0.4, 0.1, 0.5, 0.9, 0.2, 0.6]
  out = sum(src[y, at] * weights[at] for at in range(min(x, 7), min(min(x + 2, 8), src.width)))
