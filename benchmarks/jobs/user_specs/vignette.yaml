opspec: 1
name: Vignette
summary: Darken the image smoothly towards its corners.
support: {dtypes: [uint8, float32], channels: [1, 3]}
params:
  strength: {type: float, min: 0, max: 1, default: 0.6}
  sigma: {type: float, min: 0.01, default: 0.7}
semantics: |
  cx, cy = (src.width - 1) / 2, (src.height - 1) / 2
  r2 = ((x - cx) ** 2 + (y - cy) ** 2) / max(cx ** 2 + cy ** 2, 1)
  falloff = exp(-r2 / (2 * sigma ** 2))
  out = src * (1 - strength + strength * falloff)
