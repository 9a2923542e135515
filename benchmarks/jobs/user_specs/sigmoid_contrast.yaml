opspec: 1
name: SigmoidContrast
summary: Raise mid-tone contrast with an S-shaped tone curve.
support: {dtypes: [uint8, uint16, float32], channels: [1, 3]}
params:
  gain: {type: float, min: 0.1, default: 8}
  midpoint: {type: float, min: 0, max: 1, default: 0.5}
semantics: |
  def curve(v):
      return 1 / (1 + exp(gain * (midpoint - v)))

  out = src.max * (curve(src / src.max) - curve(0)) / (curve(1) - curve(0))
