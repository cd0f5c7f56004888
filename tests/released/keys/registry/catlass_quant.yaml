backend: catlass
kind: quant_matmul
dtypes: {a: int8, scale: float32, d: bfloat16}
profiles:
  full_load: {when: k <= 1024, dispatch: MmadFullLoadA, l1_tile: [128, 256, 512], l0_tile: [128, 256, 128]}
  streamed:
    when: k <= 4096
    dispatch: MmadAtlasA2PreloadAsyncWithCallback
    preload_stages: 1
    l1_stages: 2
    shuffle_k: false
    epilogue_tile: [32, 256]
    ub_stages: 2
    workspace_stages: 2
  own:
    components:
      block_mmad: own.hpp:OwnMmad
      epilogue: own.hpp:OwnEpilogue
      scheduler: own.hpp:OwnScheduler
      kernel: own.hpp:OwnKernel
baseline: streamed
