# How an operator is shown on its page. One with no entry runs on the photo, with its first bench job's arguments.
#   scenes: for an input or a param, a function of scenes.py. The photo is 216 by 324.
#   args:   the call's arguments, in place of the bench job's.
#   planes: for an input or `out`, the names of channels that are not colours.
Add: {args: {value: 70}}
AutoContrast: {scenes: {src: faded}}
BoxBlur: {args: {ksize: 9}}
CenterCrop: {args: {height: 140, width: 140}}
Clahe: {scenes: {src: faded}, args: {clip_limit: 4}}
Compositor: {scenes: {overlay: label}}
ConvertTo: {args: {dtype: uint8, scale: [0.7, 1.1, 1.8]}}
Crop: {args: {top: 8, left: 85, height: 110, width: 150}}
DetectorInput: {scenes: {src: nv12}, args: {height: 320, width: 320}}
Dilate: {args: {ksize: 5}}
Divide: {args: {value: 2}}
EqualizeHist: {scenes: {src: faded}}
Erode: {args: {ksize: 5}}
GaussianBlur: {args: {ksize: 15, sigma: 3}}
Laplacian: {scenes: {src: grey}}
Letterbox: {args: {height: 216, width: 216, fill: 114}}
Lut: {scenes: {table: gamma_curve}, args: {}}
MedianBlur: {scenes: {src: speckled}}
Multiply: {args: {value: 1.8}}
Nv12ToRgb: {scenes: {src: nv12}}
Pad: {args: {top: 40, bottom: 40, left: 60, right: 60, border: reflect}}
PaddedCrop: {args: {top: -40, left: 120, height: 200, width: 260}}
Posterize: {args: {bits: 2}}
Remap: {scenes: {map: ripples}, planes: {map: [x, y]}}
Resize: {args: {height: 80, width: 120}}
ResizeAntialias: {args: {height: 80, width: 120}}
RgbToHsv: {scenes: {src: colour_wheel}, planes: {out: [H, S, V]}}
RgbToYcrcb: {planes: {out: [Y, Cr, Cb]}}
Sobel: {scenes: {src: grey}}
Subtract: {args: {value: 70}}
Threshold: {scenes: {src: grey}}
WarpAffine: {args: {matrix: [[0.966, 0.259, -22], [-0.259, 0.966, 46]], height: 216, width: 324}}
WarpPerspective: {args: {matrix: [[0.6, -0.3, 65], [0, 0.55, 15], [0, -0.0018, 1]], height: 216, width: 324}}
YcrcbToRgb: {scenes: {src: ycrcb}, planes: {src: [Y, Cr, Cb]}}
