backend: ascendc
inputs:
  x: {shape: [..., cols]}
  bias: {shape: [cols], optional: true}
outputs:
  y: {shape: [..., cols]}
attrs: {scale: 2.0}
dtypes: [float32]
kernel:
  source: kernel.cpp
  entry: shift
  tiling: [host.cpp]
reference: numpy.abs
profiles:
  default:
    kernel: {tiling: host.cpp}
