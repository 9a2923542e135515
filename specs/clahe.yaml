opspec: 1
name: Clahe
summary: Equalise the histogram tile by tile, with a limit on the contrast gained.
description: >-
  Contrast-limited adaptive histogram equalisation. Each tile gets its own curve, and a pixel blends those of the four
  nearest tiles. Channels are independent. The grid need not divide the image. uint16 keeps 65,536 bins for each tile
  and channel, so its tables take about 1 MB for each.
since: 0.1.0
family: Tone
alpha: aside

support:
  dtypes: [uint8, uint16]
  channels: [1, 3, 4]

inputs:
  src: {border: reflect101}

params:
  clip_limit:
    doc: The most that a bin may hold, as a multiple of the average bin. 0 sets no limit.
    type: double
    min: 0
    max: 10000
    default: 40
  tiles_y: {type: int, min: 1, max: 256, default: 8, doc: The number of tiles from top to bottom.}
  tiles_x: {type: int, min: 1, max: 256, default: 8, doc: The number of tiles from left to right.}

semantics: |
  levels = src.max + 1

  # If the grid fails to divide either axis, OpenCV pads both, even one that it does divide.
  padded = src.height % tiles_y != 0 or src.width % tiles_x != 0
  tile_height = src.height // tiles_y + padded
  tile_width = src.width // tiles_x + padded
  area = tile_height * tile_width
  limit = max(trunc(clip_limit * area / levels), 1) if clip_limit > 0 else area

  counts = histogram(src, levels, grid=[tiles_y, tiles_x], tile=[tile_height, tile_width])

  @cumulative(tiles_y, tiles_x, levels)
  def kept(row, column, level):
      return min(counts[row, column, level], limit)

  @table(tiles_y, tiles_x, levels)
  def curve(row, column, level):
      # What was clipped returns to all bins equally, and the remainder to evenly spaced ones.
      excess = max(area - kept[row, column, levels - 1], 0)
      remainder = excess % levels
      spacing = levels // max(remainder, 1)
      returned = (level + 1) * (excess // levels) + min(level // spacing + 1, remainder)
      return clamp(round((kept[row, column, level] + returned) * (src.max / area)), 0, src.max)

  def between_tiles(position, tile_size):
      place = position * (1 / tile_size) - 0.5
      return floor(place), place - floor(place)

  def mix(a, b, fraction):
      return a * (1 - fraction) + b * fraction

  top, down = between_tiles(y, tile_height)
  left, across = between_tiles(x, tile_width)

  def four_curves(row, column, level):
      # Indices are clamped, so beyond the outermost centres a tile blends with itself.
      return [curve[row + dy, column + dx, level] for dy in (0, 1) for dx in (0, 1)]

  if src.dtype == "uint8":
      # With so few levels it pays to store the four side by side, where one load fetches them all.
      @table(tiles_y + 1, tiles_x + 1, levels)
      def corners(row, column, level):
          return [each[c] for c in range(channels) for each in four_curves(row - 1, column - 1, level)]

      found = [corners[top + 1, left + 1, src[c]][4 * c : 4 * c + 4] for c in range(channels)]
      a, b, c, d = zip(*found)
  else:
      a, b, c, d = four_curves(top, left, src)
  out = mix(mix(a, b, across), mix(c, d, across), down)

oracle:
  call: cv2.createCLAHE(clip_limit, (tiles_x, tiles_y)).apply(src)
  per_channel: true
  url: https://docs.opencv.org/4.x/d6/dc7/group__imgproc__hist.html

examples:
  - {src: [[[10], [20], [200], [210]]], tiles_y: 1, tiles_x: 2, out: [[[128], [255], [192], [255]]]}

bench:
  - {channels: 1}
