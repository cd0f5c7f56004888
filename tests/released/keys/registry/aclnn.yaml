backend: ascendc
kind: aclnn
inputs: {x: {shape: [m, n]}, bias: {shape: [n], optional: true}}
outputs: {y: {shape: [m, n]}}
attrs: {alpha: 1.0, weights: {type: floats, default: [1.0]}, mode: {type: str, default: none}}
dtypes: [float16]
aclnn:
  name: aclnnEverything
  args: [x, bias, [x, x], alpha, 2 * alpha, [-1, n], weights, true, mode, {dtype: y}, y]
reference: numpy.abs
