opspec: 1
name: AddWeighted
summary: Blend two images as `a * alpha + b * beta + gamma`.
description: |
  Integer results round to even and saturate. The bits are those that OpenCV gives on a CPU with fused multiply-add.
  OpenCV 5 sums in another order in tiny images, and for a few values of some large ones; here all are rounded alike.
since: 0.1.0
family: Tensors
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  a:
    doc: The first image.
  b:
    doc: The second image, with the size, channels and dtype of the first.

params:
  alpha: {type: float, default: 0.5, doc: The weight of `a`.}
  beta: {type: float, default: 0.5, doc: The weight of `b`.}
  gamma: {type: float, default: 0, doc: Added to the weighted sum.}

semantics: |
  # OpenCV fuses both products, b's first. Any other order moves some ties.
  out = fma(a, alpha, fma(b, beta, gamma))

oracle:
  call: cv2.addWeighted(a, alpha, b, beta, gamma)
  url: https://docs.opencv.org/4.x/d2/de8/group__core__array.html
  reference: references/add_weighted.py
  domain:
    where: a.height * a.width >= 64
    reason: OpenCV adds gamma last in an image that is too small for its SIMD loop.

examples:
  - a: [[[0], [100], [255]]]
    b: [[[200], [20], [255]]]
    alpha: 0.75
    beta: 0.25
    gamma: 10
    out: [[[60], [90], [255]]]
