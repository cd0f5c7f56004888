# Two dtypes of one class, a template entry for each profile, a workspace, and a struct in device memory.
backend: ascendc
inputs: {x: {shape: [n], domain: [-100, 100]}}
outputs: {y: {shape: [n]}}
attrs: {shift: {type: int, default: 3}}
dtypes: [int16, int32]
kernel:
  source: scaled.cpp
  entry: demo::scaled<DTYPE_X, 2>
  args: [x, y, workspace, {demo::Sizes: [n, shift]}]
  workspace: 4 * n
  blocks: 1
profiles:
  short: {when: n < 100}
  long: {when: n >= 100, kernel: {entry: "demo::scaled<DTYPE_X, 3>"}}
reference: reference.py:scaled
cases: [{n: 7}, {n: 300, shift: -5}]
