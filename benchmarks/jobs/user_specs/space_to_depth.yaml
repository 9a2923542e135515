opspec: 1
name: SpaceToDepth
summary: Fold each 2x2 block into channels, halving the height and width.
support: {dtypes: [uint8, float16, float32], channels: [1, 3, 4]}
requires:
  - src.height % 2 == 0 and src.width % 2 == 0
output: {height: src.height // 2, width: src.width // 2, channels: 4 * src.channels}
semantics: |
  out = [c for dy in (0, 1) for dx in (0, 1) for c in src[2 * y + dy, 2 * x + dx]]
