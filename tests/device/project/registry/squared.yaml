# A CANN operator whose Matmul is registered in a helper, and writes through the user's workspace.
backend: ascendc
inputs: {x: {shape: [16, 16]}}
outputs: {y: {shape: [16, 16], dtype: float32}}
dtypes: [float16]
kernel: {source: kernel.cpp, tiling: host.cpp}
reference: reference.py:squared
