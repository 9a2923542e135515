opspec: 1
name: Bilateral
summary: Blur within a radius of 2, but not across edges.
support: {dtypes: [uint8], channels: [3]}
inputs:
  src: {border: reflect101}
params:
  sigma_color: {type: float, min: 0.1, default: 30}
  sigma_space: {type: float, min: 0.1, default: 2}
semantics: |
  total = 0
  weights = 0
  for dy in range(-2, 3):
      for dx in range(-2, 3):
          if dy * dy + dx * dx <= 4:
              p = src[y + dy, x + dx]
              distance = sum(abs(p - src))
              weight = exp(-distance * distance / (2 * sigma_color * sigma_color))
              weight = weight * exp(-(dy * dy + dx * dx) / (2 * sigma_space * sigma_space))
              total = total + weight * p
              weights = weights + weight
  out = total / weights
