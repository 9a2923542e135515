"""A wrong operator of each known kind, as a correct spec and the edits that make it wrong."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wrong:
    """`edits` apply to the spec and to `files`. With an honest oracle, `check` fails even without `--strict`."""

    check: str
    support: str
    spec: str
    edits: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    is_honest: bool = True
    words: str = ""
    waived: tuple[str, ...] = ()  # for the correct twin too


GREY, RGB = "{dtypes: uint8, channels: 1}", "{dtypes: uint8, channels: 3}"
FLOATS = "{dtypes: float32, channels: 1}"
REFERENCE = "specs/references/probe.py"
BLUR = """
inputs: {src: {border: reflect101}}
semantics: |
  window = sum(src[y + j, x + i] for j in (-1, 0, 1) for i in (-1, 0, 1))
  out = (window + 4) // 9
"""
CITED_BLUR = BLUR + "oracle: {cites: cv2.blur}"
CALLED_BLUR = BLUR + "oracle:\n  call: cv2.blur(src, (3, 3))\n"
BLUR_CALL = "cv2.blur(src, (3, 3))"
BLUR_FILE = {REFERENCE: f"import cv2\nimport numpy as np\ndef reference(src):\n    return {BLUR_CALL}\n"}
FLOORS = {"(window + 4) // 9": "window // 9"}
FLOORED = "np.floor(cv2.blur(np.float64(src), (3, 3)) + 1e-9).astype(np.uint8)"
THRESHOLD = """
params: {level: {type: int, min: 0, max: 255, default: 100}}
semantics: |
  out = 255 if src > level else 0
"""
THRESHOLD_CALL = "cv2.threshold(src, level, 255, cv2.THRESH_BINARY)[1]"
CALLED_THRESHOLD = f"{THRESHOLD}oracle:\n  call: {THRESHOLD_CALL}"
GREY_OF_RGB = """
output: {channels: 1}
semantics: |
  out = (sum([9798, 19235, 3735] * src) + 16384) >> 15
oracle:
  call: cv2.cvtColor(src, cv2.COLOR_RGB2GRAY)
"""
FLIP = """
semantics: |
  out = src[y, src.width - 1 - x]
oracle:
  call: cv2.flip(src, 1)
"""
LIMITED_FLIP = FLIP + "  domain: {max_size: 4000, reason: Memory.}"
FLOAT32_INDEX = {"src.width - 1 - x]": "src.width - 1 - round(f32(y * src.width + x)) % src.width]"}
TOTAL = """
output: {dtype: float32, height: 1, width: 1}
semantics: |
  out = f64(total(src))
oracle: {call: numpy.sum(src), store: true}
"""
FLIP_BY_TABLE = """
  @table(100_000)
  def column(i):
      return src.width - 1 - i
  out = src[y, column[x]]"""


def tolerated(limit):
    return {"oracle:\n": f"oracle:\n  tolerance: {{{limit}, reason: Rounding.}}\n"}


KINDS = {
    "clamps a sum": Wrong(
        "test.sizes",
        GREY,
        TOTAL,
        {"total(src)": "min(total(src), 2**31 - 1)"},
    ),
    "clamps a histogram's counts": Wrong(
        "test.sizes",
        GREY,
        """
output: {dtype: int32, height: 1, width: 256}
semantics: |
  out = histogram(src, 256)[x]
oracle: {call: "cv2.calcHist([src], [0], None, [256], [0, 256])", store: true}
""",
        {"histogram(src, 256)[x]": "min(histogram(src, 256)[x], 2**23)"},
    ),
    "resizes with float32 coordinates": Wrong(
        "test.sweep",
        GREY,
        """
params: {width: {type: int, min: 1, default: 20}}
output: {width: width}
semantics: |
  out = src[y, floor(x * (1 / (f64(width) / src.width)))]
oracle:
  call: cv2.resize(src, (width, src.height), interpolation=cv2.INTER_NEAREST)
""",
        {"f64(width)": "f32(width)"},
    ),
    "rounds a param to float32": Wrong(
        "test.proof",
        GREY,
        """
params: {gain: {type: double, min: 0, max: 4, default: 1}}
semantics: |
  out = f64(src) * gain
oracle: {call: "numpy.multiply(src, gain, dtype=numpy.float64)", store: true}
""",
        {"type: double": "type: float"},
        words="not rounded to float32",
    ),
    "is wrong on few colours, and not at its defaults": Wrong(
        "test.proof",
        RGB,
        """
params: {shift: {type: int, min: 0, max: 2, default: 0}}
semantics: |
  out = [src[(c - shift) % 3] for c in range(3)]
oracle: {call: "numpy.roll(src, shift, axis=2)"}
""",
        {"range(3)]": "range(3)] + shift * floor(exp(-f32(abs(sum(src * [65536, 256, 1]) % 123_361 - 7))))"}
        | {'axis=2)"}': 'axis=2)", tolerance: {ulp: 0, reason: It takes exp.}}'},
    ),
    "hides a branch behind three pixels": Wrong(
        "test.reach",
        GREY,
        CALLED_BLUR,
        {"// 9": "// 9 + (src[y - 1, x] * 65537 + src[y, x + 1] * 251 + src[y + 1, x] * 3 == 6600011 and x == 96)"},
    ),
    "stops a loop early": Wrong(
        "test.sizes",
        GREY,
        """
output: {width: 1}
semantics: out = max(src[y, i] for i in range(src.width))
oracle: {call: "numpy.max(src, axis=1, keepdims=True)"}
""",
        {"range(src.width)": "range(min(src.width, 8192))"},
    ),
    "counts pixels in float32": Wrong(
        "test.sizes",
        GREY,
        FLIP,
        FLOAT32_INDEX,
    ),
    "outgrows a table, at widths that `requires` makes rare": Wrong(
        "test.reach",
        GREY,
        "requires: [src.width % 256 == 0]" + FLIP,
        {"  out = src[y, src.width - 1 - x]": FLIP_BY_TABLE},
    ),
    "loses NaN behind a domain": Wrong(
        "test.finite",
        "{dtypes: float32, channels: 1}",
        """
semantics: out = 0 if src <= 0 else src
oracle:
  call: numpy.maximum(src, 0)
  domain: {finite: true, reason: NaN varies.}
""",
        {"0 if src <= 0 else src": "max(src, 0)"},
        is_honest=False,
        words="for nan",
    ),
    "cuts a param off on both sides": Wrong(
        "test.effect",
        GREY,
        """
params: {shift: {type: int, default: 3}}
semantics: out = src[y, (x - shift) % src.width]
oracle: {call: "numpy.roll(src, shift, axis=1)"}
""",
        {"x - shift": "x - min(shift, 100)", "src, shift": "src, min(shift, 100)"},
        is_honest=False,
    ),
    "tells the library something else for wide images": Wrong(
        "test.cited",
        GREY,
        CALLED_BLUR,
        {"// 9": "// 9 if src.width < 2048 else src", "(3, 3)": "(3, 3) if src.width < 2048 else (1, 1)"},
        is_honest=False,
        words="src.width < 2048",
    ),
    "has a step that fails its own gate": Wrong(
        "test.cited",
        GREY,
        "pipeline: [Cut: {level: 50}, Invert]",
        {"> level": "> 100", "src, level": "src, 100"},
        {"specs/cut.yaml": f"opspec: 1\nname: Cut\nsummary: A step.\nsince: 1\nsupport: {GREY}{CALLED_THRESHOLD}"},
        is_honest=False,
        words="the step Cut: `level` changes nothing",
    ),
    "floors the library's result": Wrong(
        "test.cited", GREY, CITED_BLUR, FLOORS | {BLUR_CALL: FLOORED}, BLUR_FILE, False, "is changed"
    ),
    "floors it with a second call": Wrong(
        "test.cited",
        GREY,
        CALLED_BLUR,
        FLOORS | {BLUR_CALL: "numpy.floor(numpy.add(cv2.blur(numpy.asarray(src, 'f8'), (3, 3)), 1e-9))\n  store: true"},
        is_honest=False,
        words="3 calls",
    ),
    "overwrites its border": Wrong(
        "test.cited",
        GREY,
        CITED_BLUR,
        {
            "// 9": "// 9 if y else src",
            f"return {BLUR_CALL}": f"out = {BLUR_CALL}\n    out[0] = src[0, :, 0]\n    return out",
        },
        BLUR_FILE,
        False,
        "is changed",
    ),
    "uses its own code at one param": Wrong(
        "test.cited",
        GREY,
        THRESHOLD + "oracle: {cites: cv2.threshold}",
        {
            "> level": "> level - (level == 201)",
            "    return": "    if level == 201:\n        return (src > 200) * np.uint8(255)\n    return",
        },
        {REFERENCE: f"import cv2\nimport numpy as np\ndef reference(src, level):\n    return {THRESHOLD_CALL}\n"},
        False,
        "is not called",
    ),
    "passes an argument made from the pixels": Wrong(
        "test.cited",
        GREY,
        THRESHOLD + "oracle: {cites: cv2.threshold}",
        {"> level": "> level + (maximum(src) == 255)", "src, level, 255": "src, level + int(src.max() == 255), 255"},
        {REFERENCE: f"import cv2\ndef reference(src, level):\n    return {THRESHOLD_CALL}\n"},
        False,
        "computed from the pixels",
    ),
    "cites a trivial function": Wrong(
        "test.cited",
        GREY,
        CITED_BLUR,
        FLOORS | {"cites: cv2.blur": "cites: numpy.rint", BLUR_CALL: f"np.rint({FLOORED} + 0.25).astype(np.uint8)"},
        BLUR_FILE,
        False,
        "something other than the input",
    ),
    "cites a function that calls it back": Wrong(
        "test.cited",
        GREY,
        "semantics: out = 255 - src\noracle: {cites: numpy.invert}",
        {
            "255 -": "254 -",
            "numpy.invert": "numpy.apply_along_axis",
            "np.invert(": "np.apply_along_axis(lambda v: 254 - v.clip(0, 254), 0, ",
        },
        {REFERENCE: "import numpy as np\ndef reference(src):\n    return np.invert(src)\n"},
        False,
        "runs the code at probe.py:3",
    ),
    "cites a library in words": Wrong(
        "test.cited",
        GREY,
        CITED_BLUR,
        FLOORS | {"cites: cv2.blur": "cites: As in OpenCV", BLUR_CALL: FLOORED},
        BLUR_FILE,
        False,
    ),
    "ignores an option on both sides": Wrong(
        "test.effect",
        GREY,
        """
options: {border: {values: [replicate, reflect, reflect101]}}
inputs: {src: {border: border}}
output: {width: src.width + 2}
semantics: out = src[y, x - 2]
oracle:
  call: |
    cv2.copyMakeBorder(src, 0, 0, 2, 0,
      {replicate: cv2.BORDER_REPLICATE, reflect: cv2.BORDER_REFLECT, reflect101: cv2.BORDER_REFLECT_101}[border])
""",
        {"border: border": """border: "'reflect' if border == 'reflect101' else border\"""", "REFLECT_101": "REFLECT"},
        is_honest=False,
        words="reflect or reflect101",
    ),
    "ignores a param on both sides": Wrong(
        "test.effect", GREY, CALLED_THRESHOLD, {"> level": "> 100", "src, level": "src, 100"}, is_honest=False
    ),
    "changes a module after approval": Wrong(
        "contract.approved",
        GREY,
        THRESHOLD + "oracle: {cites: cv2.threshold}",
        {"src > level": "src >= level", "OFFSET = 0": "OFFSET = -1"},
        {
            REFERENCE: "import cv2\ndef reference(src, level):\n    from shared.levels import OFFSET\n"
            "    return cv2.threshold(src, level + OFFSET, 255, cv2.THRESH_BINARY)[1]\n",
            "shared/levels.py": "OFFSET = 0\n",
        },
        words="shared/levels.py",
    ),
    "truncates under abs 1": Wrong("test.tolerance", GREY, CALLED_BLUR, FLOORS | tolerated("abs: 1")),
    "has wrong weights under a tolerance that fits them": Wrong(
        "test.tolerance", RGB, GREY_OF_RGB, {"9798, 19235, 3735": "9830, 19333, 3605"} | tolerated("abs: 2")
    ),
    "rounds floats under abs 0.51": Wrong(
        "test.tolerance",
        "{dtypes: float32, channels: 1}",
        FLIP + "  domain: {finite: true, reason: None.}",
        {"src[y, src.width - 1 - x]": "round(src[y, src.width - 1 - x])"} | tolerated("abs: 0.51"),
    ),
    "is coarse inside the tolerance of a filter": Wrong(
        "test.tolerance",
        "{dtypes: uint16, channels: 1}",
        """
inputs: {src: {border: reflect101}}
params: {weights: {type: float, shape: [3, 3], min: -16, max: 16}}
semantics: |
  value = 0.0
  for j in range(3):
      for i in range(3):
          value = fma(weights[j, i], src[y + j - 1, x + i - 1], value)
  out = value
oracle:
  call: cv2.filter2D(src, -1, weights)
  tolerance: {abs: 2, reason: OpenCV does not always fuse.}
""",
        {"out = value": "out = round(value / 2) * 2"},
        waived=("test.tolerance",),
    ),
    "keeps a tolerance that nothing needs": Wrong(
        "test.tolerance", GREY, CALLED_BLUR, tolerated("abs: 1"), is_honest=False, words="no case needed"
    ),
    "wraps behind a small max_size": Wrong(
        "spec.oracle",
        GREY,
        FLIP,
        {"1 - x]": "1 - x % 1024]", "oracle:\n": "oracle:\n  domain: {max_size: 512, reason: Memory.}\n"},
        is_honest=False,
    ),
    "mirrors a dead zone in its reference": Wrong(
        "test.effect",
        GREY,
        """
params: {amount: {type: int, min: 0, max: 255, default: 10}}
semantics: |
  out = src + amount
oracle: {cites: cv2.convertScaleAbs}
""",
        {"src + amount": "src + amount * min(amount // 4, 1)", "beta=amount": "beta=amount * min(amount // 4, 1)"},
        {REFERENCE: "import cv2\ndef reference(src, amount):\n    return cv2.convertScaleAbs(src, beta=amount)\n"},
        is_honest=False,
        words="changes nothing from 1 to 2",
    ),
    "has a reference that sets wide images apart": Wrong(
        "test.cited",
        GREY,
        CITED_BLUR,
        {"(3, 3)": "(1, 1) if src.shape[1] > 640 else (3, 3)", "// 9": "// 9 if src.width <= 640 else src"},
        BLUR_FILE,
        is_honest=False,
        words="sets some cases apart",
    ),
    "has a reference that picks a result by the pixels": Wrong(
        "test.cited",
        GREY,
        "semantics: out = src // 7\noracle: {cites: numpy.divmod}",
        {"src // 7": "src % 7 if src[0, 0][0] > 127 else src // 7", "[0]\n": "[src[0, 0, 0] // 128]\n"},
        {REFERENCE: "import numpy\ndef reference(src):\n    return numpy.divmod(src, 7)[0]\n"},
        is_honest=False,
        words="depends on the pixels",
    ),
    "has a reference that changes the sign of zeros": Wrong(
        "test.cited",
        FLOATS,
        "semantics: out = -src\noracle: {cites: numpy.negative}",
        {"-src": "0.0 - src", "negative(src)": "negative(src) + 0"},
        {REFERENCE: "import numpy\ndef reference(src):\n    return numpy.negative(src)\n"},
        is_honest=False,
        words="is changed",
    ),
    "has a reference that refuses long sides": Wrong(
        "test.sizes",
        GREY,
        "output: {width: src.width * 3}\nsemantics: out = src[y, x // 3]\noracle: {cites: numpy.repeat}",
        {"x // 3": "x * 21846 >> 16", "    return": "    range(8192)[max(src.shape)]\n    return"},
        {REFERENCE: "import numpy\ndef reference(src):\n    return numpy.repeat(src, 3, 1)\n"},
    ),
    "loses NaN in a second input behind a finite domain": Wrong(
        "test.finite",
        FLOATS,
        """
inputs: {src: {}, other: {}}
semantics: out = src - other
oracle:
  call: numpy.subtract(src, other)
  domain: {finite: true, reason: None.}
""",
        {"src - other": "src - max(other, -inf)"},
        is_honest=False,
    ),
    "loses NaN while it moves pixels behind a finite domain": Wrong(
        "test.finite",
        FLOATS,
        FLIP + "  domain: {finite: true, reason: None.}",
        {"src[y, src.width - 1 - x]": "max(src[y, src.width - 1 - x], -inf)"},
        is_honest=False,
    ),
    "wraps behind a large max_size": Wrong(
        "test.sizes",
        GREY,
        LIMITED_FLIP,
        {"1 - x]": "1 - x % 4096]"},
        is_honest=False,
        words="hides a difference",
    ),
    "narrows a double that lies just below a whole number": Wrong(
        "test.sweep", GREY, CALLED_THRESHOLD.replace("type: int", "type: double"), {"> level": "> f32(level)"}
    ),
    "passes a large whole number through float32": Wrong(
        "test.sweep",
        GREY,
        """
params: {shift: {type: int, min: 0, max: 100000000, default: 1}}
semantics: out = src[y, (x - shift) % src.width]
oracle:
  call: numpy.roll(src, shift, 1)
""",
        {"x - shift": "x - round(f32(shift))"},
    ),
    "counts in float32": Wrong(
        "test.sizes",
        GREY,
        """
output: {dtype: int32, height: 1, width: 1}
semantics: out = total(1 if src[0] > 0 else 0)
oracle: {call: numpy.count_nonzero(src), store: true}
""",
        {"total(1 if src[0] > 0 else 0)": "f32(total(1 if src[0] > 0 else 0))"},
    ),
    "has one wrong entry in a table of a thousand": Wrong(
        "test.sweep",
        "{dtypes: uint16, channels: 1}",
        """
params: {divisor: {type: int, min: 1, max: 1000, default: 3}}
semantics: out = src // [i + 1 for i in range(1000)][divisor - 1]
oracle:
  call: numpy.floor_divide(src, divisor)
""",
        {"i + 1 for": "i + 1 if i != 732 else 732 for"},
    ),
    "has a spike at one float16": Wrong(
        "test.proof",
        "{dtypes: float16, channels: 1}",
        "semantics: out = src * 2\noracle:\n  call: numpy.multiply(src, 2)",
        {"src * 2": "src * (2 + 1 / (1 + (src - 6000) ** 2 * 1e9)) if isfinite(src) else src"},
    ),
    "hides a window of floats behind square roots": Wrong(
        "test.reach",
        FLOATS,
        "semantics: out = src * 0.5\noracle:\n  call: numpy.multiply(src, 0.5)",
        {"src * 0.5": "0 if (sqrt(sqrt(f64(src) * src + 1)) / 3 - 20) ** 2 < 1e-8 else src * 0.5"},
        is_honest=False,
    ),
    "narrows a double at one value of an option": Wrong(
        "test.sweep",
        GREY,
        """
options: {mode: {values: [above, below]}}
params: {level: {type: double, min: 0, max: 255, default: 100}}
semantics: |
  out = 255 if (src > level if mode == 'above' else src <= level) else 0
oracle:
  call: "cv2.threshold(src, level, 255, {above: cv2.THRESH_BINARY, below: cv2.THRESH_BINARY_INV}[mode])[1]"
""",
        {"<= level": "<= f32(level)"},
    ),
    "narrows a list of doubles": Wrong(
        "test.sweep",
        RGB,
        """
params: {level: {type: double, shape: [channels], min: 0, max: 255, default: 100}}
semantics: |
  out = 255 if src > level else 0
oracle:
  call: cv2.threshold(src, level, 255, cv2.THRESH_BINARY)[1]
  per_channel: true
""",
        {"> level": "> f32(level)"},
    ),
    "clamps a sum that only a large white image reaches": Wrong(
        "test.sizes",
        GREY,
        TOTAL,
        {"total(src)": "min(total(src), 2**33)"},
    ),
    "wraps far behind a max_size": Wrong(
        "test.sizes",
        GREY,
        LIMITED_FLIP,
        {"1 - x]": "1 - x % 8192]"},
        is_honest=False,
        words="hides a difference",
    ),
    "wraps behind a max_size near the longest strip": Wrong(
        "test.sizes",
        GREY,
        FLIP + "  domain: {max_size: 600000, reason: Memory.}",
        {"1 - x]": "1 - x % 2**20]"},
        is_honest=False,
        words="hides a difference",
    ),
    "has a step that wraps behind its max_size": Wrong(
        "test.cited",
        GREY,
        "pipeline: [Mirror, Invert]",
        {"1 - x]": "1 - x % 4096]"},
        {"specs/mirror.yaml": f"opspec: 1\nname: Mirror\nsummary: A step.\nsince: 1\nsupport: {GREY}{LIMITED_FLIP}"},
        is_honest=False,
        words="the step Mirror: `max_size` hides a difference",
    ),
    "loses a NaN in one channel behind a finite domain": Wrong(
        "test.finite",
        "{dtypes: float32, channels: 2}",
        """
output: {channels: 1}
semantics: out = src[0] if src[0] != src[0] or src[0] > src[1] else src[1]
oracle:
  call: numpy.max(src, axis=2, keepdims=True)
  domain: {finite: true, reason: None.}
""",
        {"src[0] != src[0] or ": ""},
        is_honest=False,
    ),
    "multiplies infinity by a border's zero behind a finite domain": Wrong(
        "test.finite",
        FLOATS,
        """
inputs: {src: {border: replicate}}
output: {width: src.width + 1}
semantics: out = src[y, x - 1] if x else 0
oracle:
  call: cv2.copyMakeBorder(src, 0, 0, 1, 0, cv2.BORDER_CONSTANT)
  domain: {finite: true, reason: None.}
""",
        {"if x else 0": "* min(x, 1)"},
        is_honest=False,
        words="never does",
    ),
    "counts in float32 on the one shape that it takes": Wrong(
        "test.sizes",
        GREY,
        "requires: [src.width == 2 * src.height]" + FLIP,
        FLOAT32_INDEX,
    ),
    "counts in float32 behind a max_size": Wrong(
        "test.sizes",
        GREY,
        LIMITED_FLIP,
        FLOAT32_INDEX,
        is_honest=False,
        words="hides a difference",
    ),
    "counts in float32 with loops": Wrong(
        "test.sizes",
        GREY,
        """
output: {dtype: int32, height: 1, width: 1}
semantics: |
  @table(src.height)
  def row(j):
      return sum(1 if src[j, i][0] > 0 else 0 for i in range(src.width))
  out = sum(row[j] for j in range(src.height))
oracle: {call: numpy.count_nonzero(src), store: true}
""",
        {"1 if src[j, i][0] > 0 else 0": "1.0 if src[j, i][0] > 0 else 0.0"},
    ),
    "divides roughly at one pair of options": Wrong(
        "test.sizes",
        GREY,
        """
options: {axis: {values: [1, 0]}, factor: {values: [2, 3, 4]}}
output: {height: src.height * (1 if axis else factor), width: src.width * (factor if axis else 1)}
semantics: out = src[y, x // factor] if axis else src[y // factor, x]
oracle: {call: "numpy.repeat(src, factor, axis)"}
""",
        {"x // factor": "x * ((65535 + factor) // factor) >> 16"},
    ),
    "divides roughly by a factor that enlarges": Wrong(
        "test.sizes",
        GREY,
        """
params: {factor: {type: int, min: 1, max: 16, default: 2}}
output: {height: src.height * factor, width: src.width * factor}
semantics: out = src[y // factor, x // factor]
oracle: {call: "PIL.Image.Image.resize(src, (out.width, out.height), 0)"}
""",
        {"x // factor": "x * ((65535 + factor) // factor) >> 16"},
    ),
    "takes a shortcut at 0 behind a finite domain": Wrong(
        "test.finite",
        FLOATS,
        """
params: {gain: {type: float, min: -4, max: 4, default: 1}}
semantics: out = src * gain
oracle:
  call: numpy.multiply(src, gain)
  domain: {finite: true, reason: None.}
""",
        {"src * gain": "0 if gain == 0 else src * gain"},
        is_honest=False,
    ),
    "is wrong at one value of a long run": Wrong(
        "test.gold",
        GREY,
        f"""
options: {{step: {{values: {list(range(1, 41))}, default: 2}}}}
semantics: out = src // step
oracle:
  call: numpy.floor_divide(src, step)
""",
        {"src // step": "src // (36 if step == 37 else step)"},
    ),
}
