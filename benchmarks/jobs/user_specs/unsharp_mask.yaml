opspec: 1
name: UnsharpMask
summary: Sharpen by adding back the difference from a 7x7 Gaussian blur.
support: {dtypes: [uint8], channels: [1, 3]}
inputs:
  src: {border: reflect101}
params:
  sigma: {type: float, min: 0.1, default: 1.2}
  amount: {type: float, min: 0, default: 1}
  threshold: {type: float, min: 0, default: 2}
semantics: |
  taps = range(-3, 4)
  bell = [exp(-d * d / (2 * sigma ** 2)) for d in taps]
  weights = bell / sum(bell)
  blurred = sum(weights[dy + 3] * weights[dx + 3] * src[y + dy, x + dx] for dy in taps for dx in taps)
  detail = src - blurred
  out = src + amount * detail if abs(detail) >= threshold else src
