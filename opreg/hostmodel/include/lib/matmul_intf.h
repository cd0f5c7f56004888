// The Matmul interface. With ASCENDC_CUBE_ONLY it runs on the cube core; without, vector cores call it.
#pragma once

#include "../kernel_operator.h"
#include "../matmul/object.h"

#ifdef ASCENDC_CUBE_ONLY
#define OPREG_MATMUL_CLIENT false
#define OPREG_MATMUL_BYSTANDER if ASCEND_IS_AIV { return; }
#else
#define OPREG_MATMUL_CLIENT true
#define OPREG_MATMUL_BYSTANDER \
    if ASCEND_IS_AIC { return ::opreg::host::matmul::Serve({"REGIST_MATMUL_OBJ", ::opreg::host::Site()}); }
#endif

namespace AscendC {

template <class A_TYPE, class B_TYPE, class C_TYPE, class BIAS_TYPE = C_TYPE, const auto& MM_CFG = CFG_NORM,
          class MM_CB = MatmulCallBackFunc<>, MATMUL_POLICY_DEFAULT_OF(MatmulPolicy)>
using Matmul = opreg::host::matmul::Object<A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE, MM_CFG, OPREG_MATMUL_CLIENT, MM_CB,
                                           MATMUL_POLICY<MM_CFG, void, A_TYPE, B_TYPE, C_TYPE, BIAS_TYPE>::kPolicy>;

// Helpers of Matmul's own, which operators call too. CeilDiv has only this narrow form.
constexpr uint16_t CeilDiv(uint16_t a, uint16_t b) { return static_cast<uint16_t>((a + b - 1) / b); }
constexpr uint16_t CeilAlign(uint16_t a, uint16_t b) { return static_cast<uint16_t>(CeilDiv(a, b) * b); }
template <typename T>
constexpr T CeilAlign(T a, T b) { return (a + b - 1) / b * b; }

inline void clearWorkspace(GM_ADDR workspace, OPREG_SITE) { opreg::host::ClearSystemWorkspace({"clearWorkspace", site}, workspace); }

}  // namespace AscendC

// As on the device, the other kind of core leaves the enclosing function here.
#ifndef OPREG_KERNEL_WORDS
#define REGIST_MATMUL_OBJ(tpipe, workspace, ...) \
    OPREG_MATMUL_BYSTANDER                       \
    ::opreg::host::matmul::Register(::opreg::host::Site(), tpipe, __VA_ARGS__)
#endif
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
