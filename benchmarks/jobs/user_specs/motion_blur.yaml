opspec: 1
name: MotionBlur
summary: Average along a line at an angle, as camera shake does.
support: {dtypes: [uint8, float32], channels: [1, 3]}
inputs:
  src: {border: reflect101}
params:
  length: {type: int, min: 1, max: 99, default: 15}
  angle: {type: float, default: 30, doc: Degrees anticlockwise from horizontal.}
semantics: |
  theta = angle * pi / 180

  def tap(i):
      t = i - (length - 1) / 2
      return src[y - round(t * sin(theta)), x + round(t * cos(theta))]

  out = sum(tap(i) for i in range(length)) / length
