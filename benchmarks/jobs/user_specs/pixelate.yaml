opspec: 1
name: Pixelate
summary: Replace each square block with its mean colour.
support: {dtypes: [uint8], channels: [1, 3, 4]}
params:
  block: {type: int, min: 1, max: 128, default: 16}
semantics: |
  top, left = y // block * block, x // block * block
  rows, cols = clamp(src.height - top, 1, block), clamp(src.width - left, 1, block)
  out = sum(src[top + i, left + j] for i in range(rows) for j in range(cols)) / (rows * cols)
