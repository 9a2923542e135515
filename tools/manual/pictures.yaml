# How an operator is shown on its page. One with no entry runs on the photo, with its first bench job's arguments.
#   scenes: for an input or a param, a function of scenes.py. The photo is 216 by 324.
#   args:   the call's arguments, in place of the bench job's.
#   planes: for an input or `out`, the names of channels that are not colours.
AdaptiveThreshold: {scenes: {src: grey}, args: {offset: 6}}
Add: {args: {value: 70}}
AdjustBrightness: {args: {factor: 1.6}}
AdjustContrast: {args: {factor: 1.8}}
AdjustHue: {args: {factor: 0.3}}
AdjustSaturation: {args: {factor: 0.3}}
AdjustSharpness: {args: {factor: 8}}
Affine: {args: {angle: 15, scale: 0.8, shear: [10, 0]}}
AlphaComposite: {scenes: {base: fading, overlay: label}}
ArgMax: {scenes: {src: scores}, planes: {src: [class 0, class 1, class 2]}}
AutoContrast: {scenes: {src: faded}}
BilateralFilter: {args: {ksize: 15, sigma_color: 80, sigma_space: 8}}
BlurBoxes: {args: {boxes: [[90, 10, 230, 110]], ksize: 31}}
BoxBlur: {args: {ksize: 9}}
CenterCrop: {args: {height: 140, width: 140}}
Clahe: {scenes: {src: faded}, args: {clip_limit: 4}}
Compositor: {scenes: {overlay: label}}
ConvertTo: {args: {dtype: uint8, scale: [0.7, 1.1, 1.8]}}
Crop: {args: {top: 8, left: 85, height: 110, width: 150}}
Demosaic: {scenes: {src: mosaic}}
DetectorInput: {scenes: {src: nv12}, args: {height: 320, width: 320}}
Dilate: {args: {ksize: 5}}
Divide: {args: {value: 2}}
DrawBoxes: {args: {boxes: [[90, 8, 225, 165], [172, 34, 232, 178]], colors: [[0, 255, 0], [0, 160, 255]]}}
EqualizeHist: {scenes: {src: faded}}
Erase: {args: {top: 40, left: 110, height: 70, width: 100}}
Erode: {args: {ksize: 5}}
GaussianBlur: {args: {ksize: 15, sigma: 3}}
GaussianNoise: {args: {sigma: 30, seed: 1}}
GrayToRgb: {scenes: {src: grey}}
HsvToRgb: {scenes: {src: hsv}, planes: {src: [H, S, V]}}
InRange: {args: {low: [150, 0, 0], high: [255, 110, 60]}}
Integral: {scenes: {src: grey}}
LabToRgb: {scenes: {src: lab}, planes: {src: [L, a, b]}}
Laplacian: {scenes: {src: grey}}
Letterbox: {args: {height: 216, width: 216, fill: 114}}
Lut: {scenes: {table: gamma_curve}, args: {}}
MedianBlur: {scenes: {src: speckled}}
Morphology: {args: {operation: gradient}}
Multiply: {args: {value: 1.8}}
Nv12ToRgb: {scenes: {src: nv12}}
OtsuThreshold: {scenes: {src: grey}}
Overlay: {scenes: {overlay: logo}, args: {top: 160, left: 184}}
OverlayMask: {scenes: {labels: regions}, args: {colors: [[0, 0, 0], [200, 0, 0], [0, 200, 0], [0, 80, 255]]}}
Pad: {args: {top: 40, bottom: 40, left: 60, right: 60, border: reflect}}
PaddedCrop: {args: {top: -40, left: 120, height: 200, width: 260}}
Palette: {scenes: {labels: regions}, args: {colors: [[0, 0, 0], [200, 0, 0], [0, 200, 0], [0, 80, 255]]}}
Patchify: {args: {patch: 12}}
Perspective: {args: {coefficients: [1.6, 0.9, -110, 0, 2, -20, 0, 0.004]}}
PlanesToRgb: {scenes: {luma: luma, chroma: chroma}, planes: {chroma: [U, V]}}
Posterize: {args: {bits: 2}}
Premultiply: {scenes: {src: fading}}
Remap: {scenes: {map: ripples}, planes: {map: [x, y]}}
Resize: {args: {height: 80, width: 120}}
ResizeAntialias: {args: {height: 80, width: 120}}
RgbToHsv: {scenes: {src: colour_wheel}, planes: {out: [H, S, V]}}
RgbToLab: {planes: {out: [L, a, b]}}
RgbToYcrcb: {planes: {out: [Y, Cr, Cb]}}
Rotate: {args: {angle: 20, interpolation: linear}}
SaltAndPepper: {args: {rate: 0.1, seed: 1}}
Scharr: {scenes: {src: grey}}
SepFilter2d: {args: {across: [0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125], down: [1]}}
Sobel: {scenes: {src: grey}}
Subtract: {args: {value: 70}}
Threshold: {scenes: {src: grey}}
Undistort: {args: {camera: [[250.5, 0, 162], [0, 250.5, 108], [0, 0, 1]], coefficients: [0.5, 0, 0, 0, 0]}}
Unpremultiply: {scenes: {src: premultiplied}}
UnsharpMask: {args: {percent: 300}}
WarpAffine: {args: {matrix: [[0.966, 0.259, -22], [-0.259, 0.966, 46]], height: 216, width: 324}}
WarpPerspective: {args: {matrix: [[0.6, -0.3, 65], [0, 0.55, 15], [0, -0.0018, 1]], height: 216, width: 324}}
Where: {scenes: {mask: disc, a: photo, b: cat}}
YcrcbToRgb: {scenes: {src: ycrcb}, planes: {src: [Y, Cr, Cb]}}
YuvToRgb: {scenes: {src: nv12}}
