opspec: 1
name: BoxBlur
summary: Average each pixel with its neighbours in a square window.
since: 0.1.0
family: Filters
alpha: weight

support:
  dtypes: [uint8, uint16, int16, float32]
  channels: [1, 3, 4]

inputs:
  src: {border: border}

options:
  ksize:
    doc: The side of the window.
    values: [
      3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55,
      57, 59, 61, 63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
    default: 3
  border:
    doc: What lies outside the image. `constant` is 0.
    values: [reflect101, reflect, replicate, constant]
    default: reflect101

semantics: |
  taps = range(-(ksize // 2), ksize // 2 + 1)
  area = ksize * ksize

  def row_sum(row):
      return sum(src[row, x + dx] for dx in taps)

  window_sum = sum(row_sum(y + dy) for dy in taps)
  if src.is_float:
      out = window_sum / area
  else:
      out = (window_sum + area // 2) // area  # the area is odd, so there are no ties

oracle:
  call: |
    cv2.blur(src, (ksize, ksize), borderType=
      {reflect101: cv2.BORDER_REFLECT_101, reflect: cv2.BORDER_REFLECT, replicate: cv2.BORDER_REPLICATE,
       constant: cv2.BORDER_CONSTANT}[border])
  url: https://docs.opencv.org/4.x/d4/d86/group__imgproc__filter.html
  tolerance:
    - abs: 1
      dtypes: [uint16]
      options:
        ksize: [
          11, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59, 61,
          63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
      reason: OpenCV scales the sum in float32, which misrounds some means that lie close to a half.
    - abs: 1
      dtypes: [int16]
      options:
        ksize: [
          17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59, 61, 63, 65,
          67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
      reason: OpenCV's float32 scaling misrounds int16 only at these sizes.
    - abs: 5e-4
      dtypes: [float32]
      options: {ksize: [3, 5, 7, 9]}
      reason: OpenCV keeps running sums in double. The bound is for magnitudes up to 1000.
    - abs: 2e-3
      dtypes: [float32]
      options:
        ksize: [
          11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31, 33, 35, 37, 39, 41, 43, 45, 47, 49, 51, 53, 55, 57, 59,
          61, 63, 65, 67, 69, 71, 73, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 97, 99]
      reason: Longer float32 sums drift further from OpenCV's double ones.
  domain:
    finite: true
    reason: OpenCV's running sums carry a huge or non-finite pixel beyond its window.

examples:
  - {src: [[[0], [0], [90], [0], [0]]], out: [[[0], [30], [30], [30], [0]]]}
  - {src: [[[90], [90], [90]]], border: constant, out: [[[20], [30], [20]]]}

bench:
  - {args: {ksize: 5}}
