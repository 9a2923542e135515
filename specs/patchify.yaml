opspec: 1
name: Patchify
summary: Cut an image into patches, one for each row of the result, as vision transformers take them.
description: |
  A row holds a patch's channels in turn, each as `copies` runs of its pixels. The patches come in blocks of `merge`
  by `merge`, and both blocks and patches go row by row. The result has one channel.
since: 0.2.0
family: Tensors

support:
  dtypes: [float32, uint8, float16, bfloat16]
  channels: [1, 3]

params:
  patch: {type: int, min: 1, max: 256, default: 16, doc: The side of a patch.}
  merge: {type: int, min: 1, max: 16, default: 1, doc: "The side of a block, in patches."}
  copies: {type: int, min: 1, max: 16, default: 1, doc: "How often each channel is repeated, for models that take video."}

requires:
  - src.height % (patch * merge) == 0
  - src.width % (patch * merge) == 0

output:
  channels: 1
  height: (src.height // patch) * (src.width // patch)
  width: channels * copies * patch * patch

semantics: |
  block, in_block = y // (merge * merge), y % (merge * merge)
  blocks_across = src.width // (patch * merge)
  row = (block // blocks_across * merge + in_block // merge) * patch + x // patch % patch
  column = (block % blocks_across * merge + in_block % merge) * patch + x % patch
  out = src[row, column][sum(x >= channel * copies * patch * patch for channel in range(1, channels))]

oracle:
  call: |
    numpy.reshape(
      numpy.repeat(
        numpy.transpose(
          numpy.reshape(src, (-1, merge, patch, src.width // (patch * merge), merge, patch, channels)),
          (0, 3, 1, 4, 6, 2, 5)),
        copies, axis=4),
      (out.height, out.width))
  url: https://huggingface.co/docs/transformers/model_doc/qwen2_vl

examples:
  - {src: [[[1], [2], [3], [4]], [[5], [6], [7], [8]]], patch: 2, out: [[[1], [2], [5], [6]], [[3], [4], [7], [8]]]}

bench:
  - {height: 1092, width: 1932, args: {patch: 14, merge: 2, copies: 2}}
