backend: every
kind: scale
factor: 3
label: 'say "no" \ %s'
sums: fp16
inputs:
  x: {domain: [-2, 2]}
attrs:
  new: {type: int, default: 3, values: [3, 4]}
  axes: {type: ints, default: [1, 2]}
  mode: {type: str, default: fast}
profiles:
  short: {when: numel(x) + n <= 8, soc: Ascend910B, chunk: 4}
  long: {}
