# CATLASS's components, as of hicann/catlass 0dfcf9df. Each rule restates a static_assert of the header that its
# record names, unless a comment says otherwise.
#
# A policy's `parameters` are its template arguments in order, with their defaults; `fixed` are values that it
# does not let a profile set. Rules read these, and: the tiles' sizes (l1_m ... l0_k, rows, columns), the bytes of
# an element (a, b, c, d, bias, scale), transpose_a and transpose_b, aligned_tiles, half_l1, half_m, whether a
# is float16, and the kernel's options.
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

# What each kind adds to the tensors of a plain product. `axes` lead every tensor. With `formula`, it takes one as its
# epilogue. The `reference` is a function of reference.py.
kinds:
  matmul:
    definition: c[m, n] = a @ b
    formula: true
  batched_matmul:
    definition: c[i] = a[i] @ b[i], for each i of the batch
    axes: [batch]
  grouped_matmul:
    definition: c[rows] = a[rows] @ b[g], for the rows of each group g
    formula: true
  quant_matmul:
    definition: d[m, n] = (a @ b) * scale[n] * per_token_scale[m]
    reference: dequantised
    # The scales keep d within float16's range.
    inputs:
      a: {domain: [-128, 127]}
      b: {domain: [-128, 127]}
      scale: {shape: [n], dtype: float32, domain: [-0.01, 0.01]}
      per_token_scale: {shape: [m], dtype: scale, domain: [-1, 1]}
    outputs:
      d: {shape: [m, n], dtype: bfloat16}
    dtypes: [int8]
  w8a16_matmul:
    definition: c[m, n] = a @ ((b + zero_point) * scale)
    reference: with_dequantised_weights
    inputs:
      b: {dtype: int8, domain: [-128, 127]}
    attrs:
      scale: {type: float, default: 1.0}
      zero_point: {type: float, default: 0.0}

# What each name in a kernel's `formulas` stands for, beside `product`: an input of this shape, or a float attr.
operands:
  x: "[m, n]"
  bias: "[n]"
  scale: "[groups, n]"
  per_token_scale: "[m, 1]"
  alpha: float
  beta: float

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
  - &float16_sums {a: float16, b: float16, c: float16}
  - &float32_sums {a: float32, b: float32, c: float32}
  - &half_to_float {a: float16, b: float16, c: float32}
  - &bfloat_to_float {a: bfloat16, b: bfloat16, c: float32}
  - &floats [*float16_sums, *half_to_float, {a: bfloat16, b: bfloat16, c: bfloat16}, *bfloat_to_float, *float32_sums]

policies:
  MmadAtlasA2Pingpong:  # sample 00
    header: catlass/gemm/block/block_mmad_pingpong.hpp
    architectures: [AtlasA2]
    parameters: {unit_flag: true}
    fixed: &two_stages {l1_stages: 2, l0a_stages: 2, l0b_stages: 2, l0c_stages: 1}
    capacities: [*l1, *l0a, *l0b, *l0c]
    multiples: *on_32_bytes

  MmadPingpong:  # samples 13 and 43
    header: catlass/gemm/block/block_mmad_pingpong_tla.hpp
    architectures: [AtlasA2, Ascend950]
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
    parameters:
      {preload_stages: 1, l1_stages: 2, l0a_stages: 2, l0b_stages: 2, l0c_stages: 1, unit_flag: false, shuffle_k: true}
    capacities: [*l1, *l0a, *l0b, *l0c]
    multiples: *on_32_bytes

  MmadFullLoadA:  # sample 44
    header: catlass/gemm/block/block_mmad_pingpong_full_loadA_tla.hpp
    architectures: [AtlasA2]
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

  MmadAtlasA2PingpongBias:  # sample 20
    header: catlass/gemm/block/block_mmad_pingpong_bias.hpp
    architectures: [AtlasA2]
    parameters: {unit_flag: true}
    fixed: *two_stages
    capacities: [*l1, {memory: L1, sum: [[l1_n, bias]]}, *l0a, *l0b, *l0c, {memory: BT, sum: [[l0_n, accumulator]]}]
    multiples: *on_32_bytes

  MmadAtlasA2Preload:  # samples 06, 18 and 26
    header: catlass/gemm/block/block_mmad_preload.hpp
    <<: &shuffled
      architectures: [AtlasA2]
      parameters: {unit_flag: true, shuffle_k: true}
      fixed: *two_stages
      capacities: [*l1, *l0a, *l0b, *l0c]
      multiples: *on_32_bytes

  MmadAtlasA2Streamk:  # sample 37
    header: catlass/gemm/block/block_mmad_streamk.hpp
    <<: *shuffled

  MmadAtlasA2PreloadAsync:  # samples 02 and 07
    header: catlass/gemm/block/block_mmad_preload_async.hpp
    architectures: [AtlasA2]
    parameters:
      {preload_stages: 1, l1_stages: 2, l0a_stages: 2, l0b_stages: 2, l0c_stages: 1, unit_flag: true, shuffle_k: true}
    capacities: [*l1, *l0a, *l0b, *l0c]
    multiples: *on_32_bytes
    conditions: [*one_l0c_stage, *l0_events]

  MmadAtlasA2FullLoadA:  # sample 25
    header: catlass/gemm/block/block_mmad_pingpong_full_loadA.hpp
    architectures: [AtlasA2]
    parameters: {unit_flag: true}
    fixed: *two_stages
    # Neither this sum nor the bound on k is asserted. B starts at the middle of L1.
    capacities: [{memory: L1, sum: [[half_l1], [l1_k, l1_n, b, l1_stages]]}, *l0a, *l0b, *l0c]
    multiples: *on_32_bytes
    longest_k: half_l1 // (l1_m * a) // 32 * 32

  MmadAtlasA2Small:  # sample 31
    header: catlass/gemm/block/block_mmad_small.hpp
    architectures: [AtlasA2]
    parameters: {stages: 2, unit_flag: true, shuffle_k: false}
    fixed: {l0c_stages: 1}
    capacities:
      - {memory: L1, sum: [[l1_m, l1_k, a, stages], [l1_k, l1_n, b, stages]]}
      - {memory: L0A, sum: [[l0_m, l0_k, a, stages]]}
      - {memory: L0B, sum: [[l0_k, l0_n, b, stages]]}
      - *l0c
    multiples: *on_32_bytes
    conditions:
      - {holds: stages <= 4, key: stages, message: L1 has 8 events for the stages of A and B together, remedy: lower stages}

  MmadAtlasA2PingPongWithPrologue:  # sample 30
    header: catlass/gemm/block/block_mmad_pingpong_with_prologue.hpp
    architectures: [AtlasA2]
    parameters: {unit_flag: true}
    fixed: *two_stages
    # B reaches the cube in the type of A.
    capacities:
      - {memory: L1, sum: [[l1_m, l1_k, a, l1_stages], [l1_k, l1_n, a, l1_stages]]}
      - *l0a
      - {memory: L0B, sum: [[l0_k, l0_n, a, l0b_stages]]}
      - *l0c
    multiples: {m: 32 // a, n: 32 // a, k: 32 // a}

  GemvAtlasA2:  # sample 17
    header: catlass/gemv/block/block_gemv_aiv.hpp
    architectures: [AtlasA2]
    parameters: {}
    tiles: [[32, 16, 512], [32, 16, 512]]
    capacities: []
    multiples: {m: 16, n: 16, k: 256 // a}
    # Not asserted: the block divides UB at fixed places, and a repeat's stride is 8 bits of blocks.
    conditions:
      - holds: l1_m * l1_k * a <= 65536 and l1_m <= 64 and l1_k * a <= 4096
        key: l1_tile
        message: the vector cores hold 65,536 bytes of A, in at most 64 rows of 4,096 bytes
        remedy: "`l1_tile: [32, 16, 512]` works"

# A profile that names no `family` gets the first kernel here that computes the operator. records.Kernel explains the
# keys. In C++, `$name` is a value of the formula's entry, one of the kernel's `options`, or an attr.
kernels:
  BasicMatmul:  # sample 00
    header: catlass/gemm/kernel/basic_matmul.hpp
    kind: matmul
    policies: [MmadAtlasA2Pingpong]
    standin: true
    schedulers: &along_m [{name: "GemmIdentityBlockSwizzle<3, 0>"}]
    arguments: &plain [problemShape, ptrA, ptrB, ptrC]
    params: &with_layouts [problemShape, ptrA, layoutA, ptrB, layoutB, ptrC, layoutC]

  BasicMatmulTla:  # samples 13 and 43
    header: catlass/gemm/kernel/basic_matmul_tla.hpp
    kind: matmul
    policies: [MmadPingpong]
    architectures: [AtlasA2, Ascend950]
    standin: true
    tla: true
    schedulers: &along_the_longer_side
      - {when: m > n, name: "GemmIdentityBlockSwizzle<3, 0>"}
      - {name: "GemmIdentityBlockSwizzle<3, 1>"}
    arguments: [problemShape, ptrA, layoutA, ptrB, layoutB, ptrC, layoutC]
    params: *with_layouts

  QuantMatmulMultiStageWorkspace:  # sample 12
    header: catlass/gemm/kernel/quant_matmul_multistage_workspace.hpp
    kind: quant_matmul
    policies: [MmadAtlasA2PreloadAsyncWithCallback]
    standin: true
    cores: &mixed [cube, vector]
    epilogue: EpilogueAtlasA2PerTokenDequant
    schedulers: *along_the_longer_side
    parameters: &staged [BlockMmad, BlockEpilogue, BlockScheduler, WORKSPACE_STAGES]
    arguments: [problemShape, cores, ptrA, ptrB, ptrScale, ptrPerTokenScale, ptrD]
    params: [problemShape, ptrA, layoutA, ptrB, layoutB, ptrScale, layoutScale, ptrPerTokenScale,
             layoutPerTokenScale, ptrD, layoutD, ptrWorkspace]

  QuantMatmulFullLoadATla:  # sample 44
    header: catlass/gemm/kernel/quant_matmul_full_loadA_tla.hpp
    kind: quant_matmul
    policies: [MmadFullLoadA]
    standin: true
    tla: true
    cores: *mixed
    epilogue: EpilogueAtlasA2PerTokenDequantTla
    schedulers: &full_load
      - {when: m > l1_m, name: "GemmIdentityBlockSwizzleL1FullLoad<1, 0>"}
      - {name: "GemmIdentityBlockSwizzle<3, 0>"}
    parameters: *staged
    arguments:
      - problemShape
      - cores
      - [ptrA, layoutA, ptrB, layoutB, nullptr]
      - [ptrScale, layoutScale, ptrPerTokenScale, layoutPerTokenScale, ptrD, layoutD]
    params:
      - problemShape
      - cores
      - [ptrA, layoutA, ptrB, layoutB, nullptr]
      - [ptrScale, layoutScale, ptrPerTokenScale, layoutPerTokenScale, ptrD, layoutD]
      - ptrWorkspace

  BatchedMatmul:  # sample 01
    header: catlass/gemm/kernel/batched_matmul.hpp
    kind: batched_matmul
    policies: [MmadAtlasA2Pingpong]
    all_cores: true
    limits: ["batch <= 2147483647 // max(1, ceil_div(m, l1_m) * ceil_div(n, l1_n))"]
    schedulers: *along_the_longer_side
    arguments: [static_cast<uint32_t>(args.batch), problemShape, ptrA, ptrB, ptrC]

  GroupedMatmulSliceM:  # sample 02
    header: catlass/gemm/kernel/grouped_matmul_slice_m.hpp
    policies: [MmadAtlasA2PreloadAsync]
    <<: &grouped
      kind: grouped_matmul
      all_cores: true
      fills_result: true
      parts: [ClampedGroups]
      wrapper: ClampedGroups
      limits: [groups <= 2147483647]
      schedulers: *along_m
      parameters: [BlockMmad, BlockEpilogue, BlockScheduler, ElementGroupList]
    workspace: a copy of the group list for each core
    arguments: [[problemShape, &groups static_cast<uint32_t>(args.groups), ptrGroupList, ptrA, ptrB, ptrC], cores]

  GroupedMatmulSliceMPerTokenDequantMultiStageWorkspace:  # sample 10
    header: catlass/gemm/kernel/grouped_matmul_slice_m_per_token_dequant_multistage_workspace.hpp
    <<: *grouped
    policies: [MmadAtlasA2PreloadAsyncWithCallback]
    formulas: &dequantised {product * scale * per_token_scale: {}}
    cores: *mixed
    epilogue: EpilogueAtlasA2PerTokenDequant
    workspace: workspace_stages tiles of sums and a copy of the group list, for each core
    parameters: [BlockMmad, BlockEpilogue, BlockScheduler, WORKSPACE_STAGES, ElementGroupList]
    arguments: [[problemShape, *groups, cores, ptrGroupList, ptrA, ptrB, ptrScale, ptrPerTokenScale, ptrD], cores]

  GroupedMatmulSliceMPerTokenDequant:  # sample 07
    header: catlass/gemm/kernel/grouped_matmul_slice_m_per_token_dequant.hpp
    <<: *grouped
    policies: [MmadAtlasA2PreloadAsync]
    formulas: *dequantised
    cores: *mixed
    epilogue: EpilogueAtlasA2PerTokenDequant
    workspace: 8 * m * n, and a copy of the group list for each core
    arguments: [[problemShape, *groups, ptrGroupList, ptrA, ptrB, ptrScale, ptrPerTokenScale, ptrD], cores]

  MatmulBias:  # sample 20
    header: catlass/gemm/kernel/matmul_bias.hpp
    kind: matmul
    policies: [MmadAtlasA2PingpongBias]
    formulas: {product + bias: {}}
    dtypes:
      - {a: float16, b: float16, bias: float32, c: float16}
      - {a: float16, b: float16, bias: float16, c: float16}
      - {a: float16, b: float16, bias: float32, c: float32}
      - {a: bfloat16, b: bfloat16, bias: float32, c: bfloat16}
      - {a: bfloat16, b: bfloat16, bias: float32, c: float32}
      - {a: float32, b: float32, bias: float32, c: float32}
      - {a: int8, b: int8, bias: int32, c: int32}
    parts: [ExactBiasCopy]
    aliases:
      BiasType: Gemm::GemmType<ElementBias, layout::VectorLayout>
      TileCopy: WithExactBiasCopy<Gemm::Tile::TileCopy<ArchTag, AType, BType, CType, BiasType>>
    block_arguments: [DispatchPolicy, L1TileShape, L0TileShape, AType, BType, CType, BiasType, TileCopy]
    schedulers: *along_the_longer_side
    arguments: [problemShape, ptrA, ptrB, ptrC, ptrBias]

  MatmulActivation:  # samples 27 and 28
    header: catlass/gemm/kernel/matmul_activation.hpp
    kind: matmul
    policies: [MmadAtlasA2Pingpong]
    formulas:
      gelu_tanh(product): {tile: "Epilogue::Tile::TileElemWiseGelu"}
      silu(product): {tile: "Epilogue::Tile::TileElemWiseSilu"}
      relu(product): {tile: TileRelu, part: TileRelu}
    includes:
      - catlass/epilogue/block/block_epilogue.hpp
      - catlass/epilogue/tile/tile_copy.hpp
      - catlass/epilogue/tile/tile_elemwise_gelu.hpp
      - catlass/epilogue/tile/tile_elemwise_silu.hpp
    # The epilogue casts with CAST_NONE, which has no form that gives bfloat16.
    dtypes: [*float16_sums, *half_to_float, *bfloat_to_float, *float32_sums]
    cores: *mixed
    workspace: 4 * m * n
    # Each vector core takes half of a tile's rows at once.
    capacities: [{memory: UB, sum: [[half_m, l1_n, two_floats], [half_m, l1_n, c]]}]
    aliases:
      CType: &float_sums Gemm::GemmType<float, LayoutTagC>
      DType: Gemm::GemmType<ElementC, LayoutTagC>
      TileEpilogue: $tile<ArchTag, CType, L1_TILE_M / 2 * L1_TILE_N>
      EpilogueTileCopy: Epilogue::Tile::TileCopy<ArchTag, CType, DType>
    epilogue_arguments: ["Epilogue::EpilogueAtlasA2ElemWiseNoSource", CType, DType, TileEpilogue, EpilogueTileCopy]
    schedulers: *along_the_longer_side
    arguments: [problemShape, sizeof(float), ptrA, ptrB, ptrC]

  OptimizedMatmul:  # samples 06 and 26
    header: catlass/gemm/kernel/optimized_matmul.hpp
    kind: matmul
    policies: [MmadAtlasA2Preload]
    # Fixpipe's ReLU can turn a NaN into 0, which is why MatmulActivation comes first.
    formulas: {product: {copy: TileCopy}, relu(product): {copy: ReluTileCopy}}
    options: {pad_a: PADDING_ND, pad_b: PADDING_ND}
    # Not asserted. For bfloat16, PaddingMatrixNZ calls a TransDataTo5HD that does not exist. For float32, and for a
    # row-major b, the host model finds unwritten bytes in the result. So it is kept to the sample's type and layouts.
    conditions:
      - holds: pad_a != "PADDING_NZ" or (float16 and not transpose_a)
        key: pad_a
        message: PADDING_NZ takes only a float16 a that is not transposed
        remedy: use PADDING_ND
      - holds: pad_b != "PADDING_NZ" or (float16 and transpose_b)
        key: pad_b
        message: PADDING_NZ takes only a float16 b that is transposed
        remedy: use PADDING_ND
    dtypes: *floats
    cores: *mixed
    all_cores: true
    workspace: the padded operands
    parts: [WithNextShape]
    aliases:
      PaddingA: Gemm::Kernel::PaddingBuilder<Gemm::Kernel::PaddingTag::$pad_a, ArchTag, ElementA, LayoutTagA>
      PaddingB: Gemm::Kernel::PaddingBuilder<Gemm::Kernel::PaddingTag::$pad_b, ArchTag, ElementB, LayoutTagB>
      AType: Gemm::GemmType<ElementA, PaddingA::LayoutAfterPadding>
      BType: Gemm::GemmType<ElementB, PaddingB::LayoutAfterPadding>
      TileCopy: Gemm::Tile::$copy<ArchTag, AType, BType, CType>
    block_arguments: &with_copy [DispatchPolicy, L1TileShape, L0TileShape, AType, BType, CType, void, TileCopy]
    schedulers: *along_the_longer_side
    parameters: ["PaddingA::Padding", "PaddingB::Padding", WithNextShape<BlockMmad>, BlockEpilogue, BlockScheduler]
    arguments: *plain

  PaddingMatmul:  # sample 04
    header: catlass/gemm/kernel/padding_matmul.hpp
    kind: matmul
    policies: [MmadAtlasA2Pingpong]
    dtypes: *floats
    cores: *mixed
    all_cores: true
    workspace: the operands, with rows padded to 512 bytes
    schedulers: *along_the_longer_side
    arguments: [problemShape, &align 512 / sizeof(ElementA), sizeof(ElementA), ptrA, ptrB, ptrC]

  SplitkMatmul:  # sample 09
    header: catlass/gemm/kernel/splitk_matmul.hpp
    <<: &split
      kind: matmul
      policies: [MmadAtlasA2Pingpong]
      dtypes: *floats
      cores: *mixed
      all_cores: true
      shapes: [[3, 40, 4099], [35, 21, 2500]]
      workspace: 4 * m * n for each part of K
      aliases:
        CType: *float_sums
        ReduceAdd: Gemm::Kernel::SplitkReduceAdd<ArchTag, float, ElementC, 1, ArchTag::UB_SIZE / sizeof(float)>
      schedulers: [{name: "SplitkGemmIdentityBlockSwizzle<3, 0>"}]
      parameters: [BlockMmad, BlockEpilogue, BlockScheduler, ReduceAdd]
    arguments: [problemShape, cores, sizeof(float), ptrA, ptrB, ptrC]

  PaddingSplitkMatmul:  # sample 22
    header: catlass/gemm/kernel/padding_splitk_matmul.hpp
    <<: *split
    includes: [catlass/gemm/kernel/splitk_matmul.hpp]
    workspace: the padded operands, and 4 * m * n for each part of K
    arguments: [problemShape, cores, *align, "true", "true", sizeof(float), ptrA, ptrB, ptrC]

  StreamkMatmul:  # sample 37
    header: catlass/gemm/kernel/streamk_matmul.hpp
    <<: *split
    policies: [MmadAtlasA2Streamk]
    workspace: two tiles of sums for each core, and at least 2 MiB
    aliases: {}
    schedulers: [{name: "StreamkGemmIdentityBlockSwizzle<3, 0>"}]
    parameters:
      - BlockMmad
      - BlockEpilogue
      - BlockScheduler
      - Gemm::Kernel::StreamkReduceAdd<ArchTag, BlockScheduler, float, ElementC, ArchTag::UB_SIZE / sizeof(float)>
    arguments: [problemShape, cores, ptrA, ptrB, ptrC]

  QuantMultiCoreSplitkMatmulTla:  # sample 52
    header: catlass/gemm/kernel/quant_multi_core_splitk_matmul_tla.hpp
    <<: *split
    kind: quant_matmul
    policies: [MmadPingpong]
    tla: true
    epilogue: EpilogueAtlasA2PerTokenDequantTla
    dtypes: []
    # Its epilogue steps by half the number of cores, so with more tiles two cores would write the same one.
    limits: ["ceil_div(m, l1_m) * ceil_div(n, l1_n) <= cores // 2"]
    aliases:
      ReduceAdd: Gemm::Kernel::SplitkReduceAdd<ArchTag, ElementC, ElementC, 1, ArchTag::UB_SIZE / sizeof(ElementC)>
    arguments:
      [problemShape, cores, ptrA, ptrB, ptrScale, ptrPerTokenScale, ptrD, layoutA, layoutB, layoutScale,
       layoutPerTokenScale, layoutD]

  MatmulFullLoadA:  # sample 25
    header: catlass/gemm/kernel/matmul_full_loadA.hpp
    kind: matmul
    policies: [MmadAtlasA2FullLoadA]
    dtypes: *floats
    schedulers: *full_load
    arguments: *plain

  SmallMatmul:  # sample 31
    header: catlass/gemm/kernel/small_matmul.hpp
    kind: matmul
    policies: [MmadAtlasA2Small]
    dtypes: *floats
    # The sample checks these. The kernel does not, and leaves out every tile past the first of each core.
    limits: [k <= l1_k, "ceil_div(m, l1_m) * ceil_div(n, l1_n) <= cores"]
    schedulers: *along_m
    arguments: *plain

  MatmulEpilogue:  # sample 03
    header: catlass/gemm/kernel/matmul_epilogue.hpp
    kind: matmul
    policies: [MmadAtlasA2Pingpong]
    formulas: {product + x: {}}
    includes:
      - catlass/epilogue/block/block_epilogue.hpp
      - catlass/epilogue/tile/tile_copy.hpp
      - catlass/epilogue/tile/tile_elemwise_add.hpp
    # It rounds the product to the type of c before it adds, and a formula's product is float32.
    dtypes:
      - {<<: *half_to_float, x: float32}
      - {<<: *bfloat_to_float, x: float32}
      - {<<: *float32_sums, x: float32}
    cores: *mixed
    fills_result: true
    workspace: 4 * m * n
    capacities: [{memory: UB, sum: [[half_m, l1_n, two_floats], [half_m, l1_n, c]]}]
    aliases:
      TileEpilogue: Epilogue::Tile::TileElemWiseAdd<ArchTag, CType, L1_TILE_M / 2 * L1_TILE_N>
      EpilogueTileCopy: Epilogue::Tile::TileCopy<ArchTag, CType, CType, CType>
    epilogue_arguments: ["Epilogue::EpilogueAtlasA2ElemWiseOneSource", CType, CType, CType, TileEpilogue, EpilogueTileCopy]
    schedulers: *along_the_longer_side
    arguments: [problemShape, sizeof(ElementC), ptrA, ptrB, ptrC]

  W8A16Matmul:  # sample 30
    header: catlass/gemm/kernel/w8a16_matmul.hpp
    kind: w8a16_matmul
    policies: [MmadAtlasA2PingPongWithPrologue]
    dtypes: [{a: float16, b: int8, c: float16}]
    cores: *mixed
    workspace: two float16 tiles of B for each core
    aliases:
      WeightType: Gemm::GemmType<ElementB, LayoutTagB>
      BType: Gemm::GemmType<ElementA, LayoutTagB>
      PrologueB: Gemm::Tile::TileCastInt8ToFp16Dequant<ArchTag, WeightType, BType, 32 * 1024>
      TileCopy: Gemm::Tile::TileCopyWithPrologue<ArchTag, AType, BType, CType, void, PrologueB>
    block_arguments: *with_copy
    schedulers: *along_the_longer_side
    arguments:
      [problemShape, ptrA, "LayoutTagA{m, k}", ptrB, "LayoutTagB{k, n}", ptrC, "LayoutTagC{m, n}",
       static_cast<half>($scale), static_cast<half>($zero_point), cores]

  KernelGemvAiv:  # sample 17
    header: catlass/gemv/kernel/kernel_gemv_aiv.hpp
    policies: [GemvAtlasA2]
    <<: &gemv
      kind: matmul
      formulas: {product: {alpha: 1.0f, beta: 0.0f}, alpha * product + beta * x: {}}
      dtypes: [{<<: *float32_sums, x: float32}]
      layer: Gemv
      fills_result: true
      workspace: 4 * m
      schedulers: []
      conditions:
        - {holds: not transpose_a, key: family, message: a gemv takes a row-major a, remedy: remove transpose_a}
        - {holds: l1_n == 16, key: l1_tile, message: a gemv's one column counts as 16, remedy: set the N of its tiles to 16}
    includes:
      - catlass/gemv/block/block_gemv.hpp
      - catlass/gemv/tile/tile_copy.hpp
      - catlass/gemv/tile/tile_vmad.hpp
      - catlass/gemv/tile/tile_vmuls.hpp
    cores: [vector]
    # Not checked by the kernel: it reads whole blocks of 32 bytes, and holds an offset into A in 32 bits.
    limits: [n == 1, m % 8 == 0, k % 8 == 0, m * k <= 4294967295]
    aliases:
      BType: &vector_b Gemm::GemmType<ElementB, layout::VectorLayout>
      CType: Gemm::GemmType<ElementC, layout::VectorLayout>
      TileCopy: Gemv::Tile::TileCopyGemvAiv<ArchTag, AType, BType, CType, void>
      TileVmad: Gemv::Tile::TileVmad<ArchTag, AType, BType, CType, void>
      TileVmuls: Gemv::Tile::TileVmuls<ArchTag, BType>
    block_arguments:
      [DispatchPolicy, "GemvShape<L1_TILE_M, L1_TILE_K>", AType, BType, CType, void, TileCopy, TileVmad, TileVmuls]
    parameters: [BlockMmad, BlockEpilogue]
    arguments: ["GemvCoord{m, k}", ptrA, ptrB, ptrC, ptrC, $alpha, $beta, "1"]

  KernelGemvAic:  # sample 18
    header: catlass/gemv/kernel/kernel_gemv_aic.hpp
    <<: *gemv
    policies: [MmadAtlasA2Preload]
    includes:
      - catlass/epilogue/block/block_epilogue.hpp
      - catlass/epilogue/tile/tile_copy.hpp
      - catlass/epilogue/tile/tile_elemwise_add.hpp
      - catlass/epilogue/tile/tile_elemwise_muls.hpp
      - catlass/gemv/block/block_gemv.hpp
      - catlass/gemv/tile/tile_copy.hpp
    cores: *mixed
    # Not checked by the kernel: it reads the vector in whole blocks of 32 bytes.
    limits: [n == 1, k % 8 == 0]
    # Of gemv/block/block_gemv_aic.hpp. The vector, padded to 16 rows, is the cube's left operand.
    policy_rules:
      tiles: [[32, 16, 512], [32, 16, 256]]
      capacities:
        - *l1
        - {memory: L0A, sum: [[l0_n, l0_k, b, l0a_stages]]}
        - {memory: L0B, sum: [[l0_m, l0_k, a, l0b_stages]]}
      multiples: {m: 16, n: 16, k: 16}
      conditions:
        # Not asserted: the kernel takes an event for each M x K floats of L0C, and there are 8.
        - holds: l0_m * l0_k >= 4096
          key: l0_tile
          message: M x K of the L0 tile must be at least 4,096
          remedy: "`l0_tile: [32, 16, 256]` works"
    aliases:
      BType: *vector_b
      YType: Gemm::GemmType<ElementC, layout::VectorLayout>
      TileCopy: Gemv::Tile::TileCopyGemvAic<ArchTag, AType, BType, CType, void>
      TileMmad: Gemm::Tile::TileMmad<ArchTag, BType, AType, void>
      TileAdd: Epilogue::Tile::TileElemWiseAdd<ArchTag, YType, L1_TILE_M>
      TileMuls: Epilogue::Tile::TileElemWiseMuls<ArchTag, YType, L1_TILE_M>
      EpilogueTileCopy: Epilogue::Tile::TileCopy<ArchTag, YType, YType, YType>
    block_arguments:
      [DispatchPolicy, "GemvShape<L1_TILE_M, L1_TILE_K>", "GemvShape<L0_TILE_M, L0_TILE_K>", AType, BType, CType, void,
       TileCopy, TileMmad]
    epilogue_arguments: ["Epilogue::EpilogueAtlasA2Gemv", YType, YType, YType, TileAdd, TileMuls, EpilogueTileCopy]
    parts: [WithNextShape]
    parameters: [WithNextShape<BlockMmad>, BlockEpilogue]
    arguments: ["GemvCoord{m, k}", $alpha, $beta, sizeof(float), ptrB, ptrA, ptrC]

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
