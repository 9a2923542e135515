opspec: 1
name: RgbToGray
summary: Reduce RGB to its BT.601 luma.
description: |
  A fourth channel is ignored. The libraries round in different ways, and differ by 1 on some colours.
since: 0.1.0
family: Colour
alpha: aside

support:
  dtypes: [uint8, uint16]
  channels: [3, 4]

options:
  compat:
    doc: Whose bits to give. Only `opencv` takes uint16, and torchvision takes no fourth channel.
    values: [opencv, pillow, torchvision, torchvision_v1]
    default: opencv

requires:
  - compat == "opencv" or src.dtype == "uint8"
  - compat in ("opencv", "pillow") or channels == 3

output: {channels: 1}

semantics: |
  def grey(pixel, compat):
      red, green, blue = pixel[:3]
      if compat == "torchvision":
          return min(trunc(fma(blue, 0.114, fma(green, 0.587, red * 0.2989))), 255)
      if compat == "torchvision_v1":
          return min(trunc(0.2989 * red + 0.587 * green + 0.114 * blue), 255)
      # 0.299, 0.587 and 0.114 in fixed point. They sum to exactly 1, so a grey keeps its value.
      weights, bits = ([19595, 38470, 7471], 16) if compat == "pillow" else ([9798, 19235, 3735], 15)
      return (sum(weights * pixel[:3]) + (1 << (bits - 1))) >> bits

  out = grey(src, compat)

oracle:
  call: |
    {opencv: cv2.cvtColor(src, cv2.COLOR_RGB2GRAY),
     pillow: PIL.Image.Image.convert(src, "L"),
     torchvision: torchvision.transforms.v2.functional.rgb_to_grayscale(src),
     torchvision_v1: torchvision.transforms.functional.rgb_to_grayscale(src)}[compat]
  url: https://docs.opencv.org/4.x/de/d25/imgproc_color_conversions.html

examples:
  - {src: [[[255, 0, 0], [0, 255, 0], [0, 0, 255], [90, 90, 90]]], out: [[[76], [150], [29], [90]]]}
