backend: ascendc
kind: matmul
dtypes: [float16]
profiles:
  default:
    matmuls:
      mm: {single_core: [128, 256, 16384], bias: true}
