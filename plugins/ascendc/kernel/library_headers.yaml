# The names of Ascend C's public headers, without .h: asc-devkit's include/, and the links that its
# impl/adv_api/cmake/kernel_headers.cmake installs.
basic_api:
  .: [kernel_base_types, kernel_basic_intf, kernel_common, kernel_cube_intf, kernel_operator_atomic_intf,
    kernel_operator_block_sync_intf, kernel_operator_cache_intf, kernel_operator_common_intf,
    kernel_operator_conv2d_intf, kernel_operator_data_copy_intf, kernel_operator_determine_compute_sync_intf,
    kernel_operator_dump_tensor_intf, kernel_operator_fixpipe_intf, kernel_operator_gemm_intf, kernel_operator_intf,
    kernel_operator_limits_intf, kernel_operator_mm_bitmode_intf, kernel_operator_mm_intf,
    kernel_operator_proposal_intf, kernel_operator_scalar_intf, kernel_operator_set_atomic_intf,
    kernel_operator_swap_mem_intf, kernel_operator_sys_var_intf, kernel_operator_utils_intf,
    kernel_operator_vec_bilinearinterpolation_intf, kernel_operator_vec_binary_intf,
    kernel_operator_vec_binary_scalar_intf, kernel_operator_vec_brcb_intf, kernel_operator_vec_cmpsel_intf,
    kernel_operator_vec_createvecindex_intf, kernel_operator_vec_duplicate_intf, kernel_operator_vec_gather_intf,
    kernel_operator_vec_gather_mask_intf, kernel_operator_vec_mulcast_intf, kernel_operator_vec_reduce_intf,
    kernel_operator_vec_scatter_intf, kernel_operator_vec_ternary_scalar_intf, kernel_operator_vec_transpose_intf,
    kernel_operator_vec_unary_intf, kernel_operator_vec_vconv_intf, kernel_operator_vec_vpadding_intf,
    kernel_prof_trace_intf, kernel_struct_aipp, kernel_struct_binary, kernel_struct_brcb, kernel_struct_conv2d,
    kernel_struct_data_copy, kernel_struct_fixpipe, kernel_struct_gather, kernel_struct_mm, kernel_struct_proposal,
    kernel_struct_transpose, kernel_struct_unary, kernel_struct_vdeq, kernel_tensor, kernel_tpipe, kernel_type,
    kernel_vec_intf,
    # From impl/basic_api, which a toolkit has on its include path too.
    kernel_check, kernel_event, kernel_log, kernel_macros, kernel_operator_coord, kernel_pop_stack_buffer, kernel_reg,
    kernel_scalar, kernel_scalar_convert, kernel_tensor_base, kernel_tensor_impl, kernel_tpipe_base, kernel_tpipe_impl,
    kernel_utils_base]
adv_api:
  .: [kernel_api, matmul_intf]
  activation: [geglu, geglu_tiling, geglu_tiling_intf, gelu, gelu_tiling, gelu_tiling_intf,
    kernel_operator_geglu_intf, kernel_operator_gelu_intf, kernel_operator_logsoftmax_intf,
    kernel_operator_reglu_intf, kernel_operator_sigmoid_intf, kernel_operator_silu_intf,
    kernel_operator_simple_softmax_intf, kernel_operator_softmax_flash_intf, kernel_operator_softmax_flashv2_intf,
    kernel_operator_softmax_grad_intf, kernel_operator_softmax_intf, kernel_operator_swiglu_intf,
    kernel_operator_swish_intf, logsoftmax, logsoftmax_tiling, logsoftmax_tiling_intf, logsoftmax_tilingdata, reglu,
    reglu_tiling, reglu_tiling_intf, sigmoid, sigmoid_tiling, sigmoid_tiling_intf, silu, silu_tiling,
    silu_tiling_intf, simplesoftmax, softmax, softmax_tiling, softmax_tiling_intf, softmax_tilingdata, softmax_utils,
    softmaxflash, softmaxflashv2, softmaxflashv3, softmaxgrad, swiglu, swiglu_tiling, swiglu_tiling_intf, swish,
    swish_tiling, swish_tiling_intf]
  pad: [broadcast, broadcast_tiling, broadcast_tiling_intf, broadcast_utils, kernel_operator_pad_intf, pad,
    pad_tiling, pad_tiling_intf, pad_tilingdata]
  math: [acos, acos_tiling, acos_tiling_intf, acosh, acosh_tiling, acosh_tiling_intf, asin, asin_tiling,
    asin_tiling_intf, asinh, asinh_tiling, asinh_tiling_intf, atan, atan_tiling, atan_tiling_intf, atan_utils, atanh,
    atanh_tiling, atanh_tiling_intf, axpy, axpy_tiling, axpy_tiling_intf, bitwise_and, bitwise_and_tiling,
    bitwise_and_utils, bitwise_not, bitwise_not_tiling, bitwise_not_utils, bitwise_or, bitwise_or_tiling,
    bitwise_or_utils, bitwise_xor, bitwise_xor_tiling, bitwise_xor_utils, ceil, ceil_tiling, ceil_tiling_intf, clamp,
    clamp_tiling, clamp_tiling_intf, clamp_utils, cos, cos_tiling, cos_tiling_intf, cos_utils, cosh, cosh_tiling,
    cosh_tiling_intf, cumsum, cumsum_tiling, cumsum_tiling_intf, cumsum_utils, digamma, digamma_tiling,
    digamma_tiling_intf, erf, erf_tiling, erf_tiling_intf, erf_utils, erfc, erfc_tiling, erfc_tiling_intf, exp,
    exp_tiling, exp_tiling_intf, floor, floor_tiling, floor_tiling_intf, fma, fma_tiling, fma_utils, fmod,
    fmod_tiling, fmod_utils, frac, frac_tiling, frac_tiling_intf, hypot, hypot_tiling, is_finite, is_inf,
    is_inf_tiling, is_inf_utils, is_nan, is_nan_tiling, is_nan_utils, kernel_operator_acos_intf,
    kernel_operator_acosh_intf, kernel_operator_asin_intf, kernel_operator_asinh_intf, kernel_operator_atan_intf,
    kernel_operator_atanh_intf, kernel_operator_axpy_intf, kernel_operator_ceil_intf, kernel_operator_clamp_intf,
    kernel_operator_cos_intf, kernel_operator_cosh_intf, kernel_operator_digamma_intf, kernel_operator_erf_intf,
    kernel_operator_erfc_intf, kernel_operator_exp_intf, kernel_operator_floor_intf, kernel_operator_frac_intf,
    kernel_operator_lgamma_intf, kernel_operator_log_intf, kernel_operator_power_intf, kernel_operator_round_intf,
    kernel_operator_sign_intf, kernel_operator_sin_intf, kernel_operator_sinh_intf, kernel_operator_tan_intf,
    kernel_operator_tanh_intf, kernel_operator_trunc_intf, kernel_operator_xor_intf, lgamma, lgamma_tiling,
    lgamma_tiling_intf, log, log_tiling, log_tiling_intf, logical_and, logical_and_tiling, logical_and_utils,
    logical_ands, logical_ands_tiling, logical_ands_utils, logical_not, logical_not_tiling, logical_not_utils,
    logical_or, logical_or_tiling, logical_or_utils, logical_ors, logical_ors_tiling, logical_ors_utils, logical_xor,
    logical_xor_tiling, logical_xor_utils, philox, philox_utils, power, power_tiling, power_tiling_intf, rint,
    rint_tiling, rint_utils, round, round_tiling, round_tiling_intf, sign, sign_tiling, sign_tiling_intf, sin,
    sin_tiling, sin_tiling_intf, sin_utils, sincos, sincos_tiling, sincos_utils, sinh, sinh_tiling, sinh_tiling_intf,
    tan, tan_tiling, tan_tiling_intf, tanh, tanh_tiling, tanh_tiling_intf, tanh_utils, trunc, trunc_tiling,
    trunc_tiling_intf, where, where_tiling, xor, xor_tiling, xor_tiling_intf, kernel_operator_geglu_intf, geglu,
    geglu_tiling_intf, geglu_tiling]
  sort: [kernel_operator_topk_intf, sort, sort_tiling_intf, sort_utils, sort_utils_constants, topk, topk_tiling,
    topk_tiling_intf, topk_tilingdata, topk_utils, topk_utils_constants]
  select: [kernel_operator_selectwithbytesmask_intf, selectwithbytesmask, selectwithbytesmask_tiling,
    selectwithbytesmask_tiling_intf]
  normalization: [batchnorm, batchnorm_tiling, batchnorm_tiling_intf, batchnorm_tilingdata, deepnorm, deepnorm_tiling,
    deepnorm_tiling_intf, deepnorm_tilingdata, groupnorm, groupnorm_tiling, groupnorm_tilingdata,
    kernel_operator_batchnorm_intf, kernel_operator_deepnorm_intf, kernel_operator_layernorm_intf,
    kernel_operator_layernormgrad_intf, kernel_operator_layernormgradbeta_intf, kernel_operator_rmsnorm_intf,
    kernel_operator_welfordfinalize_intf, layernorm, layernorm_grad_beta_tiling, layernorm_grad_beta_tiling_intf,
    layernorm_grad_beta_tilingdata, layernorm_grad_tiling, layernorm_grad_tiling_intf, layernorm_grad_tilingdata,
    layernorm_tiling, layernorm_tiling_intf, layernorm_tilingdata, layernorm_utils, layernormgrad,
    layernormgrad_utils, layernormgradbeta, normalize, normalize_tiling, normalize_utils, rmsnorm, rmsnorm_tiling,
    rmsnorm_tiling_intf, rmsnorm_tilingdata, welfordfinalize, welfordfinalize_tiling, welfordfinalize_tiling_intf,
    welfordfinalize_utils]
  quantization: [antiquantize, antiquantize_tiling, antiquantize_tiling_intf, ascend_antiquant,
    ascend_antiquant_tiling, ascend_antiquant_tiling_intf, ascend_antiquant_utils, ascend_dequant,
    ascend_dequant_tiling, ascend_dequant_tiling_intf, ascend_dequant_utils, ascend_quant, ascend_quant_tiling,
    ascend_quant_tiling_intf, ascend_quant_utils, dequantize, dequantize_tiling, dequantize_tiling_intf,
    kernel_operator_antiquantize_intf, kernel_operator_ascend_antiquant_intf, kernel_operator_ascend_dequant_intf,
    kernel_operator_ascend_quant_intf, kernel_operator_dequantize_intf, kernel_operator_quantize_intf, quantize,
    quantize_tiling, quantize_tiling_intf, quantize_utils]
  transpose: [confusion_transpose, confusion_transpose_tiling, confusion_transpose_tiling_intf,
    confusion_transpose_tilingdata, kernel_operator_confusion_transpose_intf, transdata, transdata_common,
    transdata_tiling]
  matmul: [bmm_tiling, constant_tiling, matmul, matmul_client, matmul_config, matmul_intf, matmul_tiling,
    matmul_tiling_base, matmul_tilingdata, tiling]
  index: [arithprogression, arithprogression_tiling, arithprogression_tiling_intf,
    kernel_operator_arithprogression_intf]
  reduce: [kernel_operator_mean_intf, kernel_operator_sum_intf, mean, mean_tiling, mean_tiling_intf, mean_utils,
    reduce, reduce_common, reduce_tiling, reduce_xor_sum, reduce_xor_sum_tiling, sum, sum_tiling, sum_tiling_intf,
    sum_utils]
  filter: [dropout, dropout_tiling, dropout_tiling_intf, kernel_operator_dropout_intf]
  utils: [init_global_memory, types]
  arithprogression: [kernel_operator_arithprogression_intf, arithprogression]
  ascend_antiquant: [kernel_operator_ascend_antiquant_intf, ascend_antiquant]
  ascend_dequant: [kernel_operator_ascend_dequant_intf, ascend_dequant]
  ascend_quant: [kernel_operator_ascend_quant_intf, ascend_quant]
  batchnorm: [kernel_operator_batchnorm_intf, batchnorm]
  broadcast: [broadcast]
  deepnorm: [kernel_operator_deepnorm_intf, deepnorm]
  dropout: [kernel_operator_dropout_intf, dropout]
  gelu: [kernel_operator_gelu_intf, gelu]
  layernorm: [kernel_operator_layernorm_intf, layernorm]
  welfordfinalize: [kernel_operator_welfordfinalize_intf, welfordfinalize]
  normalize: [normalize]
  layernormgrad: [kernel_operator_layernormgrad_intf, layernormgrad, kernel_operator_layernormgradbeta_intf,
    layernormgradbeta]
  mean: [kernel_operator_mean_intf, mean]
  reglu: [kernel_operator_reglu_intf, reglu]
  rmsnorm: [kernel_operator_rmsnorm_intf, rmsnorm]
  sigmoid: [kernel_operator_sigmoid_intf, sigmoid]
  silu: [kernel_operator_silu_intf, silu]
  softmax: [kernel_operator_softmax_intf, softmax, kernel_operator_logsoftmax_intf, logsoftmax,
    kernel_operator_simple_softmax_intf, simplesoftmax, kernel_operator_softmax_flashv2_intf,
    kernel_operator_softmax_flash_intf, softmaxflashv2, kernel_operator_softmax_grad_intf, softmaxgrad,
    softmaxflashv3]
  sum: [kernel_operator_sum_intf, sum]
  swiglu: [kernel_operator_swiglu_intf, swiglu]
  swish: [kernel_operator_swish_intf, swish]
  topk: [kernel_operator_topk_intf, topk]
  xor: [kernel_operator_xor_intf, xor]
  init_global_memory: [init_global_memory]
