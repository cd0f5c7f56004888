# As public operators are written: other operators' headers, a launcher after the kernel, and a reserved attr.
backend: ascendc
inputs: {x: {shape: [64], domain: [1, 4]}}
outputs: {y: {shape: [64]}}
attrs: {dtype_attr: {type: int, default: 0}}
dtypes: [float32]
includes: [.]
kernel: {source: math/adopted/op_kernel/adopted.cpp, tiling: math/adopted/op_host/adopted.cpp}
reference: reference.py:adopted
