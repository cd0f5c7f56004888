backend: ascendc
inputs:
  a: {shape: [m, k]}
  b: {shape: [k, n]}
outputs:
  c: {shape: [m, n], dtype: float32}
dtypes: [float16]
require: [k <= 128]
kernel: {source: kernel.asc, workspace: 0}
profiles:
  default:
    matmuls:
      dot:
        mode: ibshare
        shared: b
        single_core: [64, 128, 128]
        single_shape: ["min(m, 64)", 128, k]
        bias: true
        types: {a: a, b: float16, c: float32, bias: float32}
        formats: {a: ND, b: nz, c: nd}
