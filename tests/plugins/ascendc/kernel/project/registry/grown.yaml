# Two tiling keys with tiles of their own. None of the fixed standard cases reaches the second.
backend: ascendc
inputs: {x: {shape: [n]}}
outputs: {y: {shape: [n]}}
dtypes: [float32]
kernel: {source: kernel.cpp, tiling: host.cpp}
reference: numpy.positive
