opspec: 1
name: Threshold
summary: Compare each value with a threshold, and keep, clear or replace it.
description: |
  | `mode` | Above `threshold` | At or below it |
  |---|---|---|
  | `binary` | `value` | 0 |
  | `binary_inv` | 0 | `value` |
  | `trunc` | `threshold` | unchanged |
  | `tozero` | unchanged | 0 |
  | `tozero_inv` | 0 | unchanged |

  NaN becomes 0 in every mode but `trunc`, which keeps it. OpenCV's `trunc` keeps NaN, and the sign of a zero that
  equals the threshold, only in the columns that its scalar code handles; here all columns do.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

options:
  mode:
    doc: What becomes of the values on each side of the threshold.
    values: [binary, binary_inv, trunc, tozero, tozero_inv]
    default: binary

params:
  threshold:
    doc: The level to compare with. It is rounded down for integer images, and to float32 for float ones.
    type: double
  value:
    doc: What the two binary modes write. The others ignore it.
    type: sample
    default: 255

requires:
  # Below int16's range OpenCV truncates to 0, which is above the threshold.
  - mode != "trunc" or src.dtype != "int16" or threshold >= -32768

semantics: |
  level = f32(threshold) if src.is_float else floor(threshold)
  # Two tests, because NaN passes neither.
  above, at_or_below = src > level, src <= level

  if mode == "binary":
      out = value if above else 0
  elif mode == "binary_inv":
      out = value if at_or_below else 0
  elif mode == "trunc":
      out = level if above else src
  elif mode == "tozero":
      out = src if above else 0
  else:
      out = src if at_or_below else 0

oracle:
  call: |
    cv2.threshold(src, threshold, value,
      {binary: cv2.THRESH_BINARY, binary_inv: cv2.THRESH_BINARY_INV, trunc: cv2.THRESH_TRUNC,
       tozero: cv2.THRESH_TOZERO, tozero_inv: cv2.THRESH_TOZERO_INV}[mode])[1]
  url: https://docs.opencv.org/4.x/d7/d1b/group__imgproc__misc.html
  reference: references/threshold.py
  domain:
    finite: true
    reason: OpenCV's SIMD loop and its scalar tail treat NaN and -0 differently.

examples:
  - {src: [[[10], [100], [101], [250]]], threshold: 100, out: [[[0], [0], [255], [255]]]}
  - {src: [[[10], [100], [101], [250]]], threshold: 100.7, mode: trunc, out: [[[10], [100], [100], [100]]]}

bench:
  - args: {threshold: 127}
