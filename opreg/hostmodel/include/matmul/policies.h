// The last two arguments of a Matmul: the kernel's own copies, and one of CANN's policies.
#pragma once

#include "../model/tensor.h"

namespace opreg::host::matmul {

enum class Policy { Plain, UpperTriangle, LowerTriangle, NBuffer33, Scaled, SplitM, SplitN };

template <Policy kValue>
struct PolicyOf {
    static constexpr Policy kPolicy = kValue;
};

// Each ends with the values of SetUserDefInfo and SetSelfDefineData.
using CopyOut = void (*)(const __gm__ void*, const AscendC::LocalTensor<int8_t>&, const void*, uint64_t, uint64_t);
using CopyIn = void (*)(const AscendC::LocalTensor<int8_t>&, const __gm__ void*, int, int, int, int, uint64_t,
                        uint64_t);

// GCC 12 does not instantiate a function template that is only ever a template argument, unless it is called by it.
template <auto function, typename... Args>
void CallByName(Args... args)
{
    function(args...);
}

template <typename Pointer, Pointer function>
inline constexpr Pointer kCallback = CallByName<function>;
template <>
inline constexpr CopyOut kCallback<CopyOut, nullptr> = nullptr;
template <>
inline constexpr CopyIn kCallback<CopyIn, nullptr> = nullptr;

}  // namespace opreg::host::matmul

namespace AscendC {

struct DataCopyOutParams {
    uint8_t quantMode = 0;
    uint16_t cBurstNum = 0, burstLen = 0, srcStride = 0;
    uint32_t dstStride = 0;
    uint16_t oriNSize = 0;
    bool enUnitFlag = false;
    uint64_t quantScalar = 0;
    int curM = 0, curN = 0;
    uint64_t cbufWorkspaceAddr = 0;
};

template <opreg::host::matmul::CopyOut DataCopyOut = nullptr, opreg::host::matmul::CopyIn CopyA1 = nullptr,
          opreg::host::matmul::CopyIn CopyB1 = nullptr>
struct MatmulCallBackFunc {
    static constexpr opreg::host::matmul::CopyOut DataCopyOutPtr = DataCopyOut;
    static constexpr opreg::host::matmul::CopyIn CopyA1Ptr = CopyA1, CopyB1Ptr = CopyB1;
};

namespace Impl {

constexpr int32_t QUEUE_DEPTH = 1;

namespace Detail {

#define OPREG_POLICY(Name, value)                                                     \
    template <const auto&, typename...>                                               \
    struct Name : opreg::host::matmul::PolicyOf<opreg::host::matmul::Policy::value> { \
    }
OPREG_POLICY(MatmulPolicy, Plain);
OPREG_POLICY(TrianUpperMatmulPolicy, UpperTriangle);
OPREG_POLICY(TrianLowerMatmulPolicy, LowerTriangle);
OPREG_POLICY(NBuffer33MatmulPolicy, NBuffer33);
OPREG_POLICY(MatmulWithScalePolicy, Scaled);
OPREG_POLICY(SplitMMatmulPolicy, SplitM);
OPREG_POLICY(SplitNMatmulPolicy, SplitN);
#undef OPREG_POLICY

}  // namespace Detail
}  // namespace Impl
}  // namespace AscendC

#define MATMUL_POLICY_DEFAULT_OF(DEFAULT) \
    template <const auto&, typename...>   \
    class MATMUL_POLICY = AscendC::Impl::Detail::DEFAULT
