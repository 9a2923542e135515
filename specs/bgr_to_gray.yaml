opspec: 1
name: BgrToGray
summary: Reduce BGR, OpenCV's channel order, to its BT.601 luma.
description: A fourth channel is ignored.
since: 0.1.0
family: Colour
alpha: aside
channel_order: bgr

support:
  dtypes: [uint8, uint16]
  channels: [3, 4]

pipeline:
  - SwapRedBlue
  - RgbToGray

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_BGR2GRAY)
  url: https://docs.opencv.org/4.x/de/d25/imgproc_color_conversions.html

examples:
  - {src: [[[255, 0, 0], [0, 255, 0], [0, 0, 255], [90, 90, 90]]], out: [[[29], [150], [76], [90]]]}
