opspec: 1
name: MeanStd
summary: Give each channel's mean and standard deviation.
description: |
  Each is a float32 image of one pixel, so nothing waits for the GPU. The sums are exact, and the deviation is the
  population's.
since: 0.2.0
family: Tensors

support:
  dtypes: [uint8, uint16, int16]
  channels: [1, 3, 4]

outputs:
  mean: {dtype: float32, height: 1, width: 1}
  std: {dtype: float32, height: 1, width: 1}
returns: tuple

semantics: |
  # A square is summed in halves, so that the largest image fits 64 bits.
  square = src * src
  parts = [src, square] if src.dtype == "uint8" else [src, square & 65535, square >> 16]
  sums = f64(total([value for part in parts for value in part]))
  squares = sums[channels:] if src.dtype == "uint8" else sums[channels : 2 * channels] + sums[2 * channels :] * 65536
  share = 1 / f64(src.height * src.width)
  mean = sums[:channels] * share
  std = sqrt(max(squares * share - mean * mean, 0))

oracle:
  call: cv2.meanStdDev(src)
  store: true
  url: https://docs.opencv.org/4.x/d2/de8/group__core__array.html
  tolerance:
    abs: 0.01
    dtypes: [uint16, int16]
    reason: OpenCV adds squares in doubles, which round past 2^53, so a large flat image gets a deviation above 0.

examples:
  - {src: [[[10], [30]]], out: [[[[20.0]]], [[[10.0]]]]}
