// What the vector functions of an Ascend 950 share. They take 64 elements at a time, each in a lane of 32 bits.
#ifndef OPREG_FORMULA_CHAINS_H
#define OPREG_FORMULA_CHAINS_H

#include "opreg/formula/views.h"

namespace opreg::formula {

namespace Reg = AscendC::Reg;

// A 16-bit element lies in the low half of its lane.
constexpr Reg::CastTrait WIDEN = {Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING,
                                  AscendC::RoundMode::UNKNOWN};
constexpr Reg::CastTrait NARROW = {Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING,
                                   AscendC::RoundMode::CAST_RINT};

template <typename T>
__aicore__ inline __ubuf__ T* Address(const AscendC::LocalTensor<T>& tensor)
{
    return (__ubuf__ T*)tensor.GetPhyAddr();
}

__aicore__ inline uint16_t Repeats(uint32_t count)
{
    return static_cast<uint16_t>((count + REPEAT_LENGTH - 1) / REPEAT_LENGTH);
}

template <typename T>
__simd_callee__ inline void LoadLanes(Reg::RegTensor<T>& target, __ubuf__ T* source, uint16_t repeat)
{
    constexpr auto DIST = sizeof(T) == sizeof(float) ? Reg::LoadDist::DIST_NORM : Reg::LoadDist::DIST_UNPACK_B16;
    Reg::LoadAlign<T, DIST>(target, source + repeat * REPEAT_LENGTH);
}

template <typename T>
__simd_callee__ inline void StoreLanes(__ubuf__ T* target, uint16_t repeat, Reg::RegTensor<T>& source,
                                       Reg::MaskReg& lanes)
{
    constexpr auto DIST = sizeof(T) == sizeof(float) ? Reg::StoreDist::DIST_NORM_B32 : Reg::StoreDist::DIST_PACK_B32;
    Reg::StoreAlign<T, DIST>(target + repeat * REPEAT_LENGTH, source, lanes);
}

}  // namespace opreg::formula

#endif
