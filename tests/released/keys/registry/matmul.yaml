backend: ascendc
kind: matmul
dtypes: {a: float16, c: float32}
profiles:
  short:
    when: k <= 128
    matmuls:
      mm: &operands
        transpose_a: true
        transpose_b: true
        bias: true
        mode: norm
        object: MatmulImpl
        tiling: static
        long_rows: true
        single_core: [128, 128, 128]
        typical: [64, 128, 32]
        base: [64, 128, 32]
        depth_a1: 2
        depth_b1: 2
        step_m: 1
        step_n: 1
        step_ka: 1
        step_kb: 1
        db_l0a: 2
        db_l0b: 2
        db_l0c: 2
        soc:
          Ascend950:
            mode: mdl
            single_core: [256, 256, 128]
            typical: [128, 128, 64]
            base: [128, 128, 64]
            depth_a1: 1
            depth_b1: 1
            step_m: 1
            step_n: 1
            step_ka: 1
            step_kb: 1
            db_l0a: 1
            db_l0b: 1
            db_l0c: 1
  long:
    matmuls:
      mm:
        <<: *operands
        mode: specialmdl
        object: Matmul
        tiling: runtime
        single_core: [128, 128, 4096]
        soc: {}
cases: [standard, {m: 64, n: 128, k: 32}]
