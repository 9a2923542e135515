opspec: 1
name: RgbToGray
summary: Reduce RGB to its BT.601 luma.
description: |
  A fourth channel is ignored. The rounding is OpenCV's; Pillow and TorchVision each differ from it on some colours.
since: 0.1.0

support:
  dtypes: [uint8, uint16]
  channels: [3, 4]

output: {channels: 1}

semantics: |
  # 0.299, 0.587 and 0.114 in 15 bits. They sum to exactly 1, so a grey keeps its value.
  weights = [9798, 19235, 3735]
  out = (sum(weights * src[:3]) + (1 << 14)) >> 15

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_RGB2GRAY)
  url: https://docs.opencv.org/4.x/de/d25/imgproc_color_conversions.html

examples:
  - {src: [[[255, 0, 0], [0, 255, 0], [0, 0, 255], [90, 90, 90]]], out: [[[76], [150], [29], [90]]]}
