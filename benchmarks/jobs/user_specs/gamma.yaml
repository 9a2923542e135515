opspec: 1
name: Gamma
summary: Raise each level to a power.
support: {dtypes: [uint8], channels: [3]}
params:
  gamma: {type: float, min: 0.01, max: 10, default: 0.45}
semantics: |
  out = 255 * pow(src / 255, gamma)
