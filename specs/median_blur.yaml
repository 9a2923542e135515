opspec: 1
name: MedianBlur
summary: Replace each pixel with the median of a square window, per channel.
description: Edge pixels are repeated outside the image, as in OpenCV. NaN ranks above every number.
since: 0.1.0
family: Filters

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

options:
  ksize:
    doc: The side of the window.
    values: [3, 5]
    default: 3

semantics: |
  taps = range(-(ksize // 2), ksize // 2 + 1)
  window = [src[y + dy, x + dx] for dy in taps for dx in taps]
  out = sorted(window)[len(window) // 2]

oracle:
  call: cv2.medianBlur(src, ksize)
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  domain:
    finite: true
    reason: OpenCV gives NaN no fixed rank, and does not tell -0 from +0.

examples:
  - {src: [[[10], [255], [12], [13], [0]]], out: [[[10], [12], [13], [12], [0]]]}
