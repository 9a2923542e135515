opspec: 1
name: GaussianNoise
summary: Add independent normal noise to every value.
description: |
  The noise depends only on the seed and on where the value is, and is the same on every back end.
since: 0.2.0
family: Noise
alpha: aside

support:
  dtypes: [uint8, uint16, float32]
  channels: [1, 3, 4]

params:
  sigma: {type: float, min: 0, max: 100000, doc: "The noise's standard deviation, in the image's own units."}
  seed: {type: seed, doc: "One for the batch, in which each sample gets noise of its own, or one for each sample."}

semantics: |
  out = src + sigma * random_normal(seed, y, x, range(channels))

oracle:
  cites: Philox 4x32-10 of the row, column and channel, through the transform of Box and Muller.
  url: https://doi.org/10.1145/2063384.2063405
  tolerance:
    - {abs: 1, dtypes: [uint8, uint16], reason: "The draw is in float32, within 2e-6 of the reference's in double."}
    - {abs: 0.2, dtypes: [float32], reason: "Likewise, at the largest `sigma`."}

examples:
  - {src: [[[100], [100], [100]]], sigma: 10, seed: 0, out: [[[113], [113], [86]]]}

bench:
  - args: {sigma: 10, seed: 1}
