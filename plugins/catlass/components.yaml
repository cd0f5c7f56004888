# CATLASS's components, as of hicann/catlass 0dfcf9df. Each rule restates a static_assert of the header that its
# record names, unless a comment says otherwise.
#
# A policy's `parameters` are its template arguments in order, with their defaults; `fixed` are values that it
# does not let a profile set. Rules read these, and: the tiles' sizes (l1_m ... l0_k, rows, columns), the bytes of
# an element (a, b, d, scale), transpose_a and transpose_b, aligned_tiles, and half_l1.
# A capacity is a sum of products. A condition is a registry expression.

# By their tags in Catlass::Arch, which are also the names of opreg's records. `options` are those of
# examples/CMakeLists.txt. With `aligned_tiles`, the TLA blocks assert a tile's alignment too. With `host_model`,
# CATLASS's own headers compile on the host model.
architectures:
  AtlasA2:
    options: [-mllvm, -cce-aicore-record-overflow=true, -mllvm, -cce-aicore-dcci-insert-for-scalar=false]
    aligned_tiles: true
    host_model: true
  Ascend950: {options: [], aligned_tiles: false, host_model: false}

rules:
  - &l0a {memory: L0A, sum: [[l0_m, l0_k, a, l0a_stages]]}
  - &l0b {memory: L0B, sum: [[l0_k, l0_n, b, l0b_stages]]}
  - &l0c {memory: L0C, sum: [[l0_m, l0_n, accumulator, l0c_stages]]}
  - &l1 {memory: L1, sum: [[l1_m, l1_k, a, l1_stages], [l1_k, l1_n, b, l1_stages]]}
  - &one_l0c_stage
    holds: not unit_flag or l0c_stages == 1
    key: unit_flag
    message: the unit flag needs one L0C stage
    remedy: set unit_flag to false, or l0c_stages to 1
  - &hf32
    holds: not hf32 or a == 4
    key: hf32
    message: HF32 needs float32 operands
    remedy: remove hf32, or give this profile float32 alone
  - &l1_events
    holds: l1a_stages + l1b_stages <= 8
    key: l1b_stages
    message: L1 has 8 events for the stages of A and B together
    remedy: lower l1a_stages or l1b_stages
  - &l0_events
    holds: l0a_stages + l0b_stages <= 8
    key: l0b_stages
    message: L0 has 8 events for the stages of A and B together
    remedy: lower l0a_stages or l0b_stages
  # TileShapeAlignChecker, in gemm/helper.hpp.
  - &on_32_bytes {m: 32 // a, n: 32 // b, k: "32 // min(a, b)"}

policies:
  MmadAtlasA2Pingpong:  # sample 00
    header: catlass/gemm/block/block_mmad_pingpong.hpp
    architectures: [AtlasA2]
    kernels: {matmul: BasicMatmul}
    parameters: {unit_flag: true}
    fixed: {l1_stages: 2, l0a_stages: 2, l0b_stages: 2, l0c_stages: 1}
    capacities: [*l1, *l0a, *l0b, *l0c]
    multiples: *on_32_bytes

  MmadPingpong:  # samples 13 and 43
    header: catlass/gemm/block/block_mmad_pingpong_tla.hpp
    architectures: [AtlasA2, Ascend950]
    kernels: {matmul: BasicMatmulTla}
    arch_tag: true
    # The samples set the unit flag, but with it this header sets an event whose id it never initialises.
    parameters:
      {unit_flag: false, hf32: false, l0c_stages: 1, l1_resident: false, l1a_stages: 2, l1b_stages: 2,
       l0a_stages: 2, l0b_stages: 2}
    capacities:
      - {memory: L1, sum: [[l1_m, l1_k, a, l1a_stages], [l1_k, l1_n, b, l1b_stages]]}
      - *l0a
      - *l0b
      - *l0c
    multiples: {m: "max(1, 32 // a * aligned_tiles)", n: "max(1, 32 // b * aligned_tiles)", k: "max(1, 32 // b * aligned_tiles)"}
    conditions: [*one_l0c_stage, *hf32, *l1_events, *l0_events]

  MmadAtlasA2PreloadAsyncWithCallback:  # sample 12
    header: catlass/gemm/block/block_mmad_preload_async_with_callback.hpp
    architectures: [AtlasA2]
    kernels: {quant_matmul: QuantMatmulMultiStageWorkspace}
    parameters:
      {preload_stages: 1, l1_stages: 2, l0a_stages: 2, l0b_stages: 2, l0c_stages: 1, unit_flag: false, shuffle_k: true}
    capacities: [*l1, *l0a, *l0b, *l0c]
    multiples: *on_32_bytes

  MmadFullLoadA:  # sample 44
    header: catlass/gemm/block/block_mmad_pingpong_full_loadA_tla.hpp
    architectures: [AtlasA2]
    kernels: {quant_matmul: QuantMatmulFullLoadATla}
    arch_tag: true
    parameters:
      {unit_flag: false, shuffle_k: true, hf32: false, l0c_stages: 1, l1_resident: false, l1a_stages: 1,
       l1b_stages: 2, l0a_stages: 2, l0b_stages: 2}
    capacities:
      - {memory: L1, sum: [[half_l1, l1a_stages], [l1_k, l1_n, b, l1b_stages]]}
      - *l0a
      - *l0b
      - *l0c
    # Not asserted: with a tile that is not whole fractals, the stages overlap or lose their alignment.
    multiples: {m: 16 + 16 * transpose_a, n: 32 - 16 * transpose_b, k: 32}
    conditions: [*one_l0c_stage, *hf32, *l1_events, *l0_events]
    # B starts at the middle of L1 whatever k is, which the kernel's CanImplement does not check.
    longest_k: min(half_l1, 2 * half_l1 - 2 * l1_k * l1_n * b) // (l1_m * a) // 32 * 32

# `schedulers` are tried in order at run time. `when` reads m, n, k and the tiles' sizes.
kernels:
  BasicMatmul:
    header: catlass/gemm/kernel/basic_matmul.hpp
    schedulers: [{name: "GemmIdentityBlockSwizzle<3, 0>"}]
    arguments: [problemShape, ptrA, ptrB, ptrC]

  BasicMatmulTla:
    header: catlass/gemm/kernel/basic_matmul_tla.hpp
    tla: true
    schedulers: &along_the_longer_side
      - {when: m > n, name: "GemmIdentityBlockSwizzle<3, 0>"}
      - {name: "GemmIdentityBlockSwizzle<3, 1>"}
    arguments: [problemShape, ptrA, layoutA, ptrB, layoutB, ptrC, layoutC]

  QuantMatmulMultiStageWorkspace:
    header: catlass/gemm/kernel/quant_matmul_multistage_workspace.hpp
    epilogue: EpilogueAtlasA2PerTokenDequant
    schedulers: *along_the_longer_side
    arguments: [problemShape, cores, ptrA, ptrB, ptrScale, ptrPerTokenScale, ptrD]

  QuantMatmulFullLoadATla:
    header: catlass/gemm/kernel/quant_matmul_full_loadA_tla.hpp
    tla: true
    epilogue: EpilogueAtlasA2PerTokenDequantTla
    schedulers:
      - {when: m > l1_m, name: "GemmIdentityBlockSwizzleL1FullLoad<1, 0>"}
      - {name: "GemmIdentityBlockSwizzle<3, 0>"}
    arguments:
      - problemShape
      - cores
      - [ptrA, layoutA, ptrB, layoutB, nullptr]
      - [ptrScale, layoutScale, ptrPerTokenScale, layoutPerTokenScale, ptrD, layoutD]

# `dtypes` are those of scale and d.
epilogues:
  EpilogueAtlasA2PerTokenDequant:
    header: catlass/epilogue/block/block_epilogue_per_token_dequant.hpp
    dtypes: [[float16, float16], [bfloat16, bfloat16], [float32, float16], [float32, bfloat16]]
    capacity: &dequant_ub
      memory: UB
      sum:
        - [rows, columns, staged_element, ub_stages]
        - [rows_and_columns, scale, ub_stages]
        - [rows, columns, two_floats]
        - [rows, block]
        - [rows_and_columns, widened_scale]

  EpilogueAtlasA2PerTokenDequantTla:
    header: catlass/epilogue/block/block_epilogue_per_token_dequant_tla.hpp
    dtypes: [[float16, float16], [bfloat16, bfloat16], [float32, float16], [float32, bfloat16], [float32, float32]]
    capacity: *dequant_ub
