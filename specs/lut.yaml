opspec: 1
name: Lut
summary: Replace each value with its entry in a table.
description: |
  All channels share the table. Use it for gamma, tone curves or relabelling a mask; a new table compiles nothing.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8]
  channels: [1, 3, 4]

params:
  table:
    doc: The result for each value from 0 to 255. Entries are rounded and saturated to uint8.
    type: sample
    shape: [256]

semantics: |
  out = table[src]

oracle:
  call: cv2.LUT(src, table)
  url: https://docs.opencv.org/4.x/d2/de8/group__core__array.html

examples:
  - src: [[[0], [64], [128], [255]]]
    # A gamma of 2: i * i // 255.
    table: [
        0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,
        1,   1,   1,   1,   1,   1,   1,   2,   2,   2,   2,   2,   3,   3,   3,   3,
        4,   4,   4,   4,   5,   5,   5,   5,   6,   6,   6,   7,   7,   7,   8,   8,
        9,   9,   9,  10,  10,  11,  11,  11,  12,  12,  13,  13,  14,  14,  15,  15,
       16,  16,  17,  17,  18,  18,  19,  19,  20,  20,  21,  22,  22,  23,  23,  24,
       25,  25,  26,  27,  27,  28,  29,  29,  30,  31,  31,  32,  33,  33,  34,  35,
       36,  36,  37,  38,  39,  40,  40,  41,  42,  43,  44,  44,  45,  46,  47,  48,
       49,  50,  50,  51,  52,  53,  54,  55,  56,  57,  58,  59,  60,  61,  62,  63,
       64,  65,  66,  67,  68,  69,  70,  71,  72,  73,  74,  75,  76,  77,  79,  80,
       81,  82,  83,  84,  85,  87,  88,  89,  90,  91,  93,  94,  95,  96,  97,  99,
      100, 101, 102, 104, 105, 106, 108, 109, 110, 112, 113, 114, 116, 117, 118, 120,
      121, 122, 124, 125, 127, 128, 129, 131, 132, 134, 135, 137, 138, 140, 141, 143,
      144, 146, 147, 149, 150, 152, 153, 155, 156, 158, 160, 161, 163, 164, 166, 168,
      169, 171, 172, 174, 176, 177, 179, 181, 182, 184, 186, 188, 189, 191, 193, 195,
      196, 198, 200, 202, 203, 205, 207, 209, 211, 212, 214, 216, 218, 220, 222, 224,
      225, 227, 229, 231, 233, 235, 237, 239, 241, 243, 245, 247, 249, 251, 253, 255]
    out: [[[0], [16], [64], [255]]]

bench:
  # The pixels decide which entries are read, so what the entries hold does not change the time.
  - args: {table: 128}
