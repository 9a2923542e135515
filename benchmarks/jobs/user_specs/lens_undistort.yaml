opspec: 1
name: LensUndistort
summary: Correct radial lens distortion, sampling bilinearly.
support: {dtypes: [uint8, float32], channels: [1, 3]}
inputs:
  src: {border: constant, fill: 0}
params:
  k1: {type: float, default: -0.2}
  k2: {type: float, default: 0.05}
  focal: {type: float, min: 0.01, default: 0.8, doc: Focal length as a fraction of the width.}
semantics: |
  def lerp(a, b, t):
      return a + (b - a) * t

  cx, cy = (src.width - 1) / 2, (src.height - 1) / 2
  f = focal * src.width
  u, v = (x - cx) / f, (y - cy) / f
  r2 = u * u + v * v
  scale = 1 + k1 * r2 + k2 * r2 * r2
  sx, sy = cx + f * u * scale, cy + f * v * scale
  x0, y0 = floor(sx), floor(sy)
  upper = lerp(src[y0, x0], src[y0, x0 + 1], sx - x0)
  lower = lerp(src[y0 + 1, x0], src[y0 + 1, x0 + 1], sx - x0)
  out = lerp(upper, lower, sy - y0)
