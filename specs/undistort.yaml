opspec: 1
name: Undistort
summary: Remove a lens's radial and tangential distortion.
description: |
  The camera and coefficients are those that `cv2.calibrateCamera` gives. Positions are computed in double, with no
  map in memory, and rounded to 1/32 of a pixel. What lies outside the image is 0.
since: 0.2.0
family: Geometry
alpha: weight

support:
  dtypes: [uint8, uint16, float32]
  channels: [1, 3, 4]

inputs:
  src: {border: constant}

params:
  camera:
    doc: "`[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]`. Only those four entries are read."
    type: double
    shape: [3, 3]
    min: 0
    max: 100000
  coefficients: {type: double, shape: [5], min: -100, max: 100, doc: "`k1, k2, p1, p2, k3`."}

requires:
  - min(camera[0, 0], camera[1, 1]) >= 1

semantics: |
  focus, centre = [camera[0, 0], camera[1, 1]], [camera[0, 2], camera[1, 2]]
  k1, k2, p1, p2, k3 = coefficients
  u, v = ([x, y] - centre) * (1 / focus)
  square = u * u + v * v
  radial = 1 + ((k3 * square + k2) * square + k1) * square
  moved = [u * radial + p1 * (2 * u * v) + p2 * (square + 2 * u * u), v * radial + p1 * (square + 2 * v * v) + p2 * (2 * u * v)]
  fine = round(clamp(32 * (focus * moved + centre), -2**30, 2**30))

  (column, row), (across, down) = fine >> 5, fine & 31
  taps = [src[row + dy, column + dx] for dy in (0, 1) for dx in (0, 1)]
  weights = [p * q for p in (32 - down, down) for q in (32 - across, across)]
  out = (sum(taps * weights) + 512) >> 10 if src.dtype == "uint8" else sum(taps * (weights / 1024))

oracle:
  call: |
    cv2.undistort(src, numpy.float64([[camera[0, 0], 0, camera[0, 2]], [0, camera[1, 1], camera[1, 2]], [0, 0, 1]]),
      coefficients)
  url: https://docs.opencv.org/4.x/d9/d0c/group__calib3d.html
  domain:
    finite: true
    max_size: 16383
    where: >-
      sum(abs(coefficients)) * (2 + 2 * max(max(src.width, camera[0, 2]) / camera[0, 0],
      max(src.height, camera[1, 2]) / camera[1, 1]) ** 2) ** 3 * max(src.width, src.height, camera[0, 2], camera[1, 2]) < 2e5
      and camera[0, 0] % 2**-10 > 0 and camera[1, 1] % 2**-10 > 0
    reason: >-
      OpenCV holds positions in 16 bits, and those further out wrap round. Round focal lengths put positions on ties,
      which it breaks by errors that it gathers along each row.

examples:
  - src: [[[10], [20], [40], [80]]]
    camera: [[4, 0, 1], [0, 4, 0], [0, 0, 1]]
    coefficients: [-0.5, 0, 0, 0, 0]
    out: [[[10], [20], [39], [70]]]

bench:
  - args: {camera: [[1400.3, 0, 955.2], [0, 1401.7, 541.9], [0, 0, 1]], coefficients: [-0.21, 0.05, 0.001, -0.002, 0.01]}
