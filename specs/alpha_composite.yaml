opspec: 1
name: AlphaComposite
summary: Lay one RGBA image over another, which may itself be translucent.
description: |
  Both have straight alpha. Over a base that is opaque, Compositor does less work.
since: 0.2.0
family: Colour

support:
  dtypes: [uint8]
  channels: [4]

inputs:
  base: {doc: The image below.}
  overlay: {doc: The image above.}

semantics: |
  def over(below, above):
      def by_255(value):
          return (value + (value >> 8)) >> 8

      alpha = above[3]
      covered = 255 * alpha + below[3] * (255 - alpha)
      share = alpha * (255 * 255 * 128) // covered
      colours = by_255(above[:3] * share + below[:3] * (255 * 128 - share) + 128 * 128) >> 7
      return below if alpha == 0 else [*colours, by_255(covered + 128)]

  out = over(base, overlay)

oracle:
  call: PIL.Image.alpha_composite(base, overlay)
  url: https://pillow.readthedocs.io/en/stable/reference/Image.html#PIL.Image.alpha_composite

examples:
  - {base: [[[0, 0, 255, 128]]], overlay: [[[255, 0, 0, 128]]], out: [[[170, 0, 85, 192]]]}
