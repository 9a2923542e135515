opspec: 1
name: SauvolaThreshold
summary: Binarise a document by the local mean and deviation of its luma.
support: {dtypes: [uint8], channels: [3]}
inputs:
  src: {border: reflect101}
params:
  radius: {type: int, min: 1, max: 25, default: 7}
  k: {type: float, default: 0.2}
output: {channels: 1}
semantics: |
  def luma(p):
      return round(0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2])

  span = range(-radius, radius + 1)
  n = (2 * radius + 1) ** 2
  mean = sum(luma(src[y + dy, x + dx]) for dy in span for dx in span) / n
  mean_square = sum(luma(src[y + dy, x + dx]) ** 2 for dy in span for dx in span) / n
  deviation = sqrt(max(mean_square - mean ** 2, 0))
  out = 255 if luma(src) > mean * (1 + k * (deviation / 128 - 1)) else 0
