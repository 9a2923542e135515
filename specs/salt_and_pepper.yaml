opspec: 1
name: SaltAndPepper
summary: Turn a random share of the pixels white or black.
description: |
  All of a pixel's channels change together. White is the dtype's largest value, or 1 for floats.
since: 0.2.0
family: Noise
alpha: aside

support:
  dtypes: [uint8, uint16, float32]
  channels: [1, 3, 4]

params:
  rate: {type: float, min: 0, max: 1, doc: The chance that a pixel changes. Half of those turn white.}
  seed: {type: seed, doc: "One for the batch, in which each sample gets noise of its own, or one for each sample."}

semantics: |
  chance = random(seed, y, x)
  out = 0 if chance < rate / 2 else src.max if chance < rate else src

oracle:
  cites: Philox 4x32-10 of the row and column.
  url: https://doi.org/10.1145/2063384.2063405

examples:
  - {src: [[[100], [100], [100], [100], [100], [100]]], rate: 0.6, seed: 0, out: [[[255], [255], [255], [100], [255], [255]]]}

bench:
  - args: {rate: 0.05, seed: 1}
