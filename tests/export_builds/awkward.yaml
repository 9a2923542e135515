opspec: 1
name: Awkward
summary: "Ends a comment */ and has a trigraph ??/ and a \\"
support:
  dtypes: [int16, float16]
  channels: [2]

inputs:
  register: {doc: "/* @param"}
  frame: {latch: true, dtype: '"uint8"', channels: 1, size: any}

options:
  case: {values: [-0.5, 0.5]}
  signed: {values: [true], default: true}

params:
  default: {type: float, min: 0.1, max: 4, default: 0.1}
  EOF: {type: int, shape: [5], min: -9, max: 9, default: [3, 1, 4, 1, 5]}
  values: {type: sample, shape: [channels]}
  curve: {type: float, shape: [256], min: 0, max: 1, default: 0.25}
  new: {type: bool, default: false}
  count: {type: int, min: 1, max: 5, default: 3}

requires:
  - "count != 4 or register.width > 100"

reports: [middle, steps]

semantics: |
  middle = sorted(EOF)[2]
  steps = [sum(EOF[i] * i for i in range(count)), EOF[count - 1]]
  gain = exp(default) * case + sum(i // 3 for i in range(200)) % 7
  out = register * gain + values * curve[frame[y, x][0]] + (middle if new and signed else steps[0])

bench:
  - {height: 64, width: 64, batch: 1}
