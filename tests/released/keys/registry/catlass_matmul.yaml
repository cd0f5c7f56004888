backend: catlass
kind: matmul
transpose_a: true
transpose_b: true
dtypes: [float32]
profiles:
  first:
    when: m <= 64
    soc: Ascend910B
    dispatch: MmadAtlasA2Pingpong
    unit_flag: true
  second:
    dispatch: MmadPingpong
    l1_tile: [64, 128, 128]
    l0_tile: [64, 128, 32]
    hf32: true
    l1_resident: true
    l1a_stages: 2
    l1b_stages: 2
    l0a_stages: 2
    l0b_stages: 2
    l0c_stages: 1
