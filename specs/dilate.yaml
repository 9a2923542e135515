opspec: 1
name: Dilate
summary: Replace each pixel with the greatest value in a square window, per channel.
description: Bright regions grow by `ksize // 2` pixels on every side. NaN is ignored unless it fills the window.
since: 0.1.0
family: Filters

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  # Repeating a pixel that is already in the window is the same as ignoring what lies outside.
  src: {border: "'replicate' if border == 'constant' else border"}

options:
  ksize:
    doc: The side of the window.
    values: [
      3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55,
      57, 59, 61, 63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
    default: 3
  border:
    doc: >-
      What lies outside the image. `constant` is OpenCV's default, a value that never wins. With a square window, all
      four give the same result.
    values: [constant, reflect101, reflect, replicate]
    default: constant

semantics: |
  taps = range(-(ksize // 2), ksize // 2 + 1)

  def row_max(row):
      return max(src[row, x + dx] for dx in taps)

  out = max(row_max(y + dy) for dy in taps)

oracle:
  call: |
    cv2.dilate(src, cv2.getStructuringElement(cv2.MORPH_RECT, (ksize, ksize)), borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  domain:
    finite: true
    reason: OpenCV gives NaN no fixed rank, does not tell -0 from +0, and pads with a finite value.

examples:
  - {src: [[[2], [2], [2], [9], [2]]], out: [[[2], [2], [9], [9], [9]]]}
