// Compare and Select. A comparison gives a bit per element, lowest bit first.
#pragma once

#include "vector.h"

namespace AscendC {

enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace opreg::host {

// An absent `dst` or `bits` stands for the compare register.
OPREG_API void CompareLanes(const Call& call, AscendC::CMPMODE mode, const Lanes& lanes, const Operand& dst,
                            const Operand& a, const Operand& b);
OPREG_API void SelectLanes(const Call& call, AscendC::SELMODE mode, const Lanes& lanes, const Operand& dst,
                           const Operand& bits, const Operand& a, const Operand& b);
OPREG_API void MoveCompareMask(const Call& call, const Ref& tensor, bool toRegister);

}  // namespace opreg::host

namespace AscendC {

#define OPREG_SOURCES {src0, params.src0BlkStride, params.src0RepStride}, {src1, params.src1BlkStride, params.src1RepStride}

template <typename T, typename U>
inline void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode,
                    uint32_t count, OPREG_SITE)
{
    opreg::host::CompareLanes({"Compare", site}, cmpMode, opreg::host::FirstLanes(count), dst, src0, src1);
}

template <typename T, typename U, bool isSetMask = true>
inline void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode,
                    OPREG_MASK_PARAMS(BinaryRepeatParams), OPREG_SITE)
{
    opreg::host::CompareLanes({"Compare", site}, cmpMode, mask.Over(repeatTime, isSetMask), dst, OPREG_SOURCES);
}

template <typename T, bool isSetMask = true>
inline void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode, opreg::host::Mask mask,
                    const BinaryRepeatParams& params, OPREG_SITE)
{
    opreg::host::CompareLanes({"Compare", site}, cmpMode, mask.Over(1, isSetMask), {}, OPREG_SOURCES);
}

#define OPREG_COMPARE_SCALAR(Name)                                                                                  \
    template <typename T, typename U>                                                                               \
    inline void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const OPREG_SCALAR(T) src1Scalar,       \
                     CMPMODE cmpMode, uint32_t count, OPREG_SITE)                                                   \
    {                                                                                                               \
        opreg::host::CompareLanes({#Name, site}, cmpMode, opreg::host::FirstLanes(count), dst, src0,                \
                                  opreg::host::ScalarOperand(src1Scalar));                                          \
    }                                                                                                               \
    template <typename T, typename U, bool isSetMask = true>                                                        \
    inline void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const OPREG_SCALAR(T) src1Scalar,       \
                     CMPMODE cmpMode, OPREG_MASK_PARAMS(UnaryRepeatParams), OPREG_SITE)                             \
    {                                                                                                               \
        opreg::host::CompareLanes({#Name, site}, cmpMode, mask.Over(repeatTime, isSetMask), dst,                    \
                                  {src0, params.srcBlkStride, params.srcRepStride}, opreg::host::ScalarOperand(src1Scalar)); \
    }
OPREG_COMPARE_SCALAR(Compares)
OPREG_COMPARE_SCALAR(CompareScalar)
#undef OPREG_COMPARE_SCALAR

template <typename T>
inline void GetCmpMask(const LocalTensor<T>& dst, OPREG_SITE) { opreg::host::MoveCompareMask({"GetCmpMask", site}, RefOf(dst), false); }

template <typename T>
inline void SetCmpMask(const LocalTensor<T>& src, OPREG_SITE) { opreg::host::MoveCompareMask({"SetCmpMask", site}, RefOf(src), true); }

template <typename T, typename U>
inline void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                   const LocalTensor<T>& src1, SELMODE selMode, uint32_t count, OPREG_SITE)
{
    opreg::host::SelectLanes({"Select", site}, selMode, opreg::host::FirstLanes(count), dst, selMask, src0, src1);
}

template <typename T, typename U>
inline void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                   OPREG_SCALAR(T) src1, SELMODE selMode, uint32_t count, OPREG_SITE)
{
    opreg::host::SelectLanes({"Select", site}, selMode, opreg::host::FirstLanes(count), dst, selMask, src0,
                             opreg::host::ScalarOperand(src1));
}

template <typename T, typename U, bool isSetMask = true>
inline void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                   const LocalTensor<T>& src1, SELMODE selMode, OPREG_MASK_PARAMS(BinaryRepeatParams), OPREG_SITE)
{
    opreg::host::SelectLanes({"Select", site}, selMode, mask.Over(repeatTime, isSetMask),
                             {dst, params.dstBlkStride, params.dstRepStride}, selMask, OPREG_SOURCES);
}

template <typename T, typename U, bool isSetMask = true>
inline void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                   OPREG_SCALAR(T) src1, SELMODE selMode, OPREG_MASK_PARAMS(BinaryRepeatParams), OPREG_SITE)
{
    opreg::host::SelectLanes({"Select", site}, selMode, mask.Over(repeatTime, isSetMask),
                             {dst, params.dstBlkStride, params.dstRepStride}, selMask,
                             {src0, params.src0BlkStride, params.src0RepStride}, opreg::host::ScalarOperand(src1));
}

// In these two, SetCmpMask has given the operand that is missing: the bits or their address, or the scalar.
template <typename T, SELMODE selMode>
inline void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, uint8_t repeatTime,
                   const BinaryRepeatParams& params, OPREG_SITE)
{
    opreg::host::SelectLanes({"Select", site}, selMode, {opreg::host::Lanes::Register, 0, 0, repeatTime},
                             {dst, params.dstBlkStride, params.dstRepStride}, {}, OPREG_SOURCES);
}

template <typename T, typename U>
inline void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
                   uint8_t repeatTime, const BinaryRepeatParams& params, OPREG_SITE)
{
    opreg::host::SelectLanes({"Select", site}, SELMODE::VSEL_TENSOR_SCALAR_MODE, {opreg::host::Lanes::Register, 0, 0, repeatTime},
                             {dst, params.dstBlkStride, params.dstRepStride}, selMask,
                             {src0, params.src0BlkStride, params.src0RepStride}, {});
}

#undef OPREG_SOURCES

}  // namespace AscendC
