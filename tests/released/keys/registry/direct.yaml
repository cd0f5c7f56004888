backend: ascendc
inputs:
  x: {shape: [..., 2*d]}
outputs:
  y: {shape: [..., d]}
attrs:
  alpha: 0.5
  exact: {type: bool, default: true}
  mode: {type: str, default: fast, values: [fast, slow]}
  axes: {type: ints, default: [0]}
  weights: {type: floats, default: [1.0]}
require: mode == "fast" or d % 2 == 0
dtypes: [float16, float32]
defines: [ONE, TWO=2]
kernel:
  source: kernel.asc
  entry: {float16: "direct<half>", float32: "direct<float>"}
  args: [x, nullptr, y, workspace, {Tiling: [d, 8]}, alpha]
  blocks: min(cores, ceil_div(numel(x), 4096))
  workspace: 32 * cores
profiles:
  short:
    when: d < 64
    kernel: {source: short.asc, entry: brief, args: [x, y, workspace], blocks: 1, workspace: 64}
  long: {}
