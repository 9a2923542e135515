opspec: 1
name: ChromaKey
summary: Turn RGB into RGBA, fading out colours near a key colour.
support: {dtypes: [uint8], channels: [3]}
params:
  key: {type: sample, shape: [3], default: [0, 177, 64]}
  tolerance: {type: float, min: 0, default: 30}
  softness: {type: float, min: 0.1, default: 25}
output: {channels: 4}
semantics: |
  def chroma(p):
      r, g, b = p
      return [-0.169 * r - 0.331 * g + 0.5 * b, 0.5 * r - 0.419 * g - 0.081 * b]

  distance = sqrt(sum((chroma(src) - chroma(key)) ** 2))
  alpha = clamp((distance - tolerance) / softness, 0, 1)
  out = [*src, 255 * alpha]
