backend: ascendc
inputs:
  x: {shape: [..., 2*d]}
  bias: {shape: [d], optional: true}
outputs:
  y: {shape: [..., d]}
attrs:
  alpha: 0.5
  rounds: {type: int, default: 1}
  exact: true
  mode: {type: str, default: fast}
  axes: {type: ints, default: [0]}
  weights: {type: floats, default: [1.0]}
require: [d <= 4096, mode == "fast" or rounds > 1]
dtypes: [float16]
kernel:
  source: kernel.asc
  entry: direct
  args: [x, bias, y, workspace, numel(x), alpha]
  blocks: min(cores, ceil_div(numel(x), 4096))
  workspace: 32 * cores
profiles:
  default: {when: d % 16 == 0}
reference: numpy.abs
