// The calls on tensors that take a register instruction's choice of algorithm, which may keep subnormals.
#pragma once

#include "../../model/vector.h"
#include "library.h"

namespace opreg::host::reg {

OPREG_API void ComputeTensors(const Call& call, Op op, Options options, const Lanes& lanes, const host::Operand& dst,
                              const host::Operand& a, const host::Operand& b = {});

}  // namespace opreg::host::reg

namespace AscendC {

#define OPREG_CONFIG(Name, NAME)                 \
    struct Name##Config {                        \
        Name##Algo algo = Name##Algo::INTRINSIC; \
    };                                           \
    inline constexpr Name##Config DEFAULT_##NAME##_CONFIG;

#define OPREG_COMPUTE(Name, ...)                                           \
    opreg::host::reg::ComputeTensors({#Name, site}, opreg::host::Op::Name, \
                                     {false, opreg::host::reg::KeepsSubnormals(config.algo)}, __VA_ARGS__)

#define OPREG_CONFIGURED_UNARY(Name, NAME)                                                                       \
    OPREG_CONFIG(Name, NAME)                                                                                     \
    template <typename T, const Name##Config& config>                                                            \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, OPREG_SITE)            \
    {                                                                                                            \
        OPREG_COMPUTE(Name, opreg::host::FirstLanes(count), dst, src);                                           \
    }                                                                                                            \
    template <typename T, bool isSetMask, const Name##Config& config>                                            \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPREG_MASK_PARAMS(UnaryRepeatParams), \
                     OPREG_SITE)                                                                                 \
    {                                                                                                            \
        OPREG_COMPUTE(Name, mask.Over(repeatTime, isSetMask), OPREG_UNARY_OPERANDS);                             \
    }

OPREG_CONFIGURED_UNARY(Exp, EXP)
OPREG_CONFIGURED_UNARY(Ln, LN)
OPREG_CONFIGURED_UNARY(Reciprocal, RECIPROCAL)
OPREG_CONFIGURED_UNARY(Sqrt, SQRT)
OPREG_CONFIGURED_UNARY(Rsqrt, RSQRT)
OPREG_CONFIG(Div, DIV)

template <typename T, const DivConfig& config>
inline void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, int32_t count,
                OPREG_SITE)
{
    OPREG_COMPUTE(Div, opreg::host::FirstLanes(count), dst, src0, src1);
}

template <typename T, bool isSetMask, const DivConfig& config>
inline void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
                OPREG_MASK_PARAMS(BinaryRepeatParams), OPREG_SITE)
{
    OPREG_COMPUTE(Div, mask.Over(repeatTime, isSetMask), {dst, params.dstBlkStride, params.dstRepStride},
                  {src0, params.src0BlkStride, params.src0RepStride},
                  {src1, params.src1BlkStride, params.src1RepStride});
}

#undef OPREG_CONFIGURED_UNARY
#undef OPREG_COMPUTE
#undef OPREG_CONFIG

}  // namespace AscendC
