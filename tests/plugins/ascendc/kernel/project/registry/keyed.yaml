# No OpDef, a key that the preprocessor tests, and a struct for each key.
backend: ascendc
inputs: {x: {shape: [n], domain: [-100, 100]}}
outputs: {y: {shape: [n]}}
dtypes: [int32]
kernel: {source: kernel.cpp, tiling: host.cpp}
reference: reference.py:keyed
cases: [{n: 3}, {n: 20}]
