// Reductions over pairs, blocks, repeats and whole tensors.
#pragma once

#include "lanes.h"

namespace AscendC {

enum class ReduceType { SUM, MAX, MIN };
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

}  // namespace AscendC

namespace opreg::host {

enum class Group : uint8_t { Pair, Block, Repeat };

// The repeat stride of `dst` counts the results of one repeat.
OPREG_API void ReduceGroups(const Call& call, AscendC::ReduceType type, Group group, const Lanes& lanes, const Operand& dst,
                            const Operand& src, AscendC::ReduceOrder order = AscendC::ReduceOrder::ORDER_ONLY_VALUE);
OPREG_API void ReduceAll(const Call& call, AscendC::ReduceType type, const Lanes& lanes, const Ref& dst, const Operand& src,
                         const Ref& work, bool withIndex);
// 0 is the last sum; 1 and 2 are the last extremum and its index.
OPREG_API Bits ReductionRegister(const Call& call, int32_t which);

}  // namespace opreg::host

namespace AscendC {

#define OPREG_GROUP_PARAMS opreg::host::Mask mask, int32_t repeatTime
#define OPREG_OLD_GROUP_PARAMS int32_t repeatTime, opreg::host::Mask mask
#define OPREG_STRIDES int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride
#define OPREG_REDUCE_GROUPS(Name, type, group)                                                         \
    opreg::host::ReduceGroups({#Name, site}, type, opreg::host::Group::group, mask.Over(repeatTime, isSetMask), \
                              {dst, 1, dstRepStride}, {src, srcBlkStride, srcRepStride}

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
inline void ReduceDataBlock(const LocalTensor<T>& dst, const LocalTensor<U>& src, OPREG_GROUP_PARAMS, OPREG_STRIDES, OPREG_SITE)
{ OPREG_REDUCE_GROUPS(ReduceDataBlock, reduceType, Block)); }

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
inline void ReducePairElem(const LocalTensor<T>& dst, const LocalTensor<U>& src, OPREG_GROUP_PARAMS, OPREG_STRIDES, OPREG_SITE)
{ OPREG_REDUCE_GROUPS(ReducePairElem, reduceType, Pair)); }

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
inline void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src, OPREG_GROUP_PARAMS, OPREG_STRIDES,
                         ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, OPREG_SITE)
{ OPREG_REDUCE_GROUPS(ReduceRepeat, reduceType, Repeat), order); }

// The names that these had up to CANN 9.0.
#define OPREG_OLD_REDUCE(Name, type, group, Params)                                                                 \
    template <typename T, bool isSetMask = true>                                                                    \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, Params, OPREG_STRIDES, OPREG_SITE)       \
    { OPREG_REDUCE_GROUPS(Name, ReduceType::type, group)); }
OPREG_OLD_REDUCE(BlockReduceSum, SUM, Block, OPREG_OLD_GROUP_PARAMS)
OPREG_OLD_REDUCE(BlockReduceMax, MAX, Block, OPREG_OLD_GROUP_PARAMS)
OPREG_OLD_REDUCE(BlockReduceMin, MIN, Block, OPREG_OLD_GROUP_PARAMS)
OPREG_OLD_REDUCE(PairReduceSum, SUM, Pair, OPREG_OLD_GROUP_PARAMS)
OPREG_OLD_REDUCE(WholeReduceSum, SUM, Repeat, OPREG_GROUP_PARAMS)
#undef OPREG_OLD_REDUCE

template <typename T, bool isSetMask = true>
inline void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPREG_OLD_GROUP_PARAMS,
                            int32_t /* dstBlkStride */, int32_t srcBlkStride, int32_t dstRepStride, int32_t srcRepStride, OPREG_SITE)
{ OPREG_REDUCE_GROUPS(RepeatReduceSum, ReduceType::SUM, Repeat)); }

#define OPREG_EXTREMUM(Name, type)                                                                                  \
    template <typename T, bool isSetMask = true>                                                                    \
    inline void Whole##Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, OPREG_GROUP_PARAMS, OPREG_STRIDES, \
                            ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, OPREG_SITE)                         \
    { OPREG_REDUCE_GROUPS(Whole##Name, ReduceType::type, Repeat), order); }                                         \
    template <typename T>                                                                                           \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer,   \
                     int32_t count, bool calIndex = false, OPREG_SITE)                                              \
    {                                                                                                               \
        opreg::host::ReduceAll({#Name, site}, ReduceType::type, opreg::host::FirstLanes(count), RefOf(dst), src,    \
                               RefOf(sharedTmpBuffer), calIndex);                                                   \
    }                                                                                                               \
    template <typename T>                                                                                           \
    inline void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer,   \
                     OPREG_GROUP_PARAMS, int32_t srcRepStride, bool calIndex = false, OPREG_SITE)                   \
    {                                                                                                               \
        opreg::host::ReduceAll({#Name, site}, ReduceType::type, mask.Over(repeatTime), RefOf(dst),                  \
                               {src, 1, srcRepStride}, RefOf(sharedTmpBuffer), calIndex);                           \
    }
OPREG_EXTREMUM(ReduceMax, MAX)
OPREG_EXTREMUM(ReduceMin, MIN)
#undef OPREG_EXTREMUM

template <typename T, bool isSetMask = true>
inline void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer,
                      int32_t count, OPREG_SITE)
{
    opreg::host::ReduceAll({"ReduceSum", site}, ReduceType::SUM, opreg::host::FirstLanes(count), RefOf(dst), src,
                           RefOf(sharedTmpBuffer), false);
}

template <typename T>
inline void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& sharedTmpBuffer,
                      OPREG_GROUP_PARAMS, int32_t srcRepStride, OPREG_SITE)
{
    opreg::host::ReduceAll({"ReduceSum", site}, ReduceType::SUM, mask.Over(repeatTime), RefOf(dst), {src, 1, srcRepStride},
                           RefOf(sharedTmpBuffer), false);
}

#undef OPREG_GROUP_PARAMS
#undef OPREG_OLD_GROUP_PARAMS
#undef OPREG_STRIDES
#undef OPREG_REDUCE_GROUPS

template <typename T>
inline T GetReduceRepeatSumSpr(OPREG_SITE)
{
    return opreg::host::FromBits<T>(opreg::host::ReductionRegister({"GetReduceRepeatSumSpr", site}, 0));
}

template <typename T>
inline void GetReduceRepeatMaxMinSpr(T& maxMinValue, T& maxMinIndex, OPREG_SITE)
{
    maxMinValue = opreg::host::FromBits<T>(opreg::host::ReductionRegister({"GetReduceRepeatMaxMinSpr", site}, 1));
    maxMinIndex = opreg::host::FromBits<T>(opreg::host::ReductionRegister({"GetReduceRepeatMaxMinSpr", site}, 2));
}

template <typename T>
inline T GetAccVal(OPREG_SITE) { return GetReduceRepeatSumSpr<T>(site); }

// Without a type, they give the register's bits.
inline int64_t GetReduceRepeatSumSpr(OPREG_SITE) { return opreg::host::ReductionRegister({"GetReduceRepeatSumSpr", site}, 0); }
inline int64_t GetAccVal(OPREG_SITE) { return GetReduceRepeatSumSpr(site); }

template <typename T>
inline void GetReduceMaxMinCount(T& maxMinValue, T& maxMinIndex, OPREG_SITE) { GetReduceRepeatMaxMinSpr(maxMinValue, maxMinIndex, site); }

}  // namespace AscendC
