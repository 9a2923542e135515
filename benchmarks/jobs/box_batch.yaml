opspec: 1
name: BoxBatch
summary: Cut boxes out of a frame, and make a classifier's batch of them.
support: {dtypes: [uint8], channels: [3]}

params:
  top: {type: int, min: 0}
  left: {type: int, min: 0}
  height: {type: int, min: 1}
  width: {type: int, min: 1}

pipeline:
  - Crop: {top: top, left: left, height: height, width: width}
  - Resize: {height: 224, width: 224}
  - Normalize: {mean: 0.5, std: 0.25}
