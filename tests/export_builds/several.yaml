opspec: 1
name: Several
summary: Two outputs, a seed, a switch, and a param with any number of rows.
since: 0.2.0
support: {dtypes: [uint8], channels: [3]}
params:
  seed: {type: seed}
  boxes: {type: int, shape: [any, 4], min: -100, max: 100}
outputs: {marked: {}, grey: {}}
pipeline:
  - {DrawBoxes: {boxes: boxes}}
  - {switch: "random_integer(seed, 0, 2, 0)", branches: [[Invert], [Flip]], as: marked}
  - {RgbToGray: {}, as: grey}
bench:
  - {height: 64, width: 64, args: {seed: 1, boxes: [[1, 2, 30, 40]]}}
