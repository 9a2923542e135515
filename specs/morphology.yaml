opspec: 1
name: Morphology
summary: Open, close or outline the bright regions.
description: |
  `open` erodes and then dilates, which removes specks, and `close` does the reverse, which fills holes. `gradient` is
  dilation less erosion, `tophat` the image less its opening, and `blackhat` its closing less the image. What lies
  outside the image never wins.
since: 0.2.0
family: Filters
alpha: aside

support:
  dtypes: [uint8, uint16, float32]
  channels: [1, 3, 4]

options:
  operation:
    doc: What to compute. `erode` and `dilate` are here for the shapes that Erode and Dilate lack.
    values: [open, close, gradient, tophat, blackhat, erode, dilate]
    default: open
  shape:
    doc: The part of the window that counts.
    values: [rect, ellipse, cross]
    default: rect
  ksize:
    doc: The side of the window.
    values: [3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35]
    default: 3

semantics: |
  radius = ksize // 2

  def reach(dy):
      if shape == "ellipse":
          return round(radius * sqrt((radius**2 - dy**2) * (1 / radius**2)))
      return radius if shape == "rect" or dy == 0 else 0

  def eroded(image, row, column):
      return min(min(image[row + dy, column + dx] for dx in range(-reach(dy), reach(dy) + 1)) for dy in range(-radius, radius + 1))

  def dilated(image, row, column):
      return max(max(image[row + dy, column + dx] for dx in range(-reach(dy), reach(dy) + 1)) for dy in range(-radius, radius + 1))

  opens = operation in ("open", "tophat")

  @table(src.height, src.width)
  def first(row, column):
      return eroded(src, row, column) if opens else dilated(src, row, column)

  second = dilated(first, y, x) if opens else eroded(first, y, x)
  if operation == "erode":
      out = eroded(src, y, x)
  elif operation == "dilate":
      out = dilated(src, y, x)
  elif operation == "gradient":
      out = dilated(src, y, x) - eroded(src, y, x)
  else:
      out = src - second if operation == "tophat" else second - src if operation == "blackhat" else second

oracle:
  call: |
    cv2.morphologyEx(src,
      {open: cv2.MORPH_OPEN, close: cv2.MORPH_CLOSE, gradient: cv2.MORPH_GRADIENT, tophat: cv2.MORPH_TOPHAT,
       blackhat: cv2.MORPH_BLACKHAT, erode: cv2.MORPH_ERODE, dilate: cv2.MORPH_DILATE}[operation],
      cv2.getStructuringElement(
        {rect: cv2.MORPH_RECT, ellipse: cv2.MORPH_ELLIPSE, cross: cv2.MORPH_CROSS}[shape], (ksize, ksize)))
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  domain:
    finite: true
    reason: OpenCV gives NaN no fixed rank, does not tell -0 from +0, and pads with a finite value.

examples:
  - {src: [[[0], [9], [0], [7], [7], [7]]], out: [[[0], [0], [0], [7], [7], [7]]]}
