opspec: 1
name: GrayToRgb
summary: Repeat a grey image in three channels.
since: 0.2.0
family: Colour
alpha: aside

support:
  dtypes: [uint8, uint16, float32]
  channels: [1]

output: {channels: 3}

semantics: |
  out = src[0]

oracle:
  call: cv2.cvtColor(src, cv2.COLOR_GRAY2RGB)
  url: https://docs.opencv.org/4.x/d8/d01/group__imgproc__color__conversions.html

examples:
  - {src: [[[7], [200]]], out: [[[7, 7, 7], [200, 200, 200]]]}
